package wire

import (
	"fmt"
	"io"

	"github.com/tenon-runtime/tenon/host/internal/format/picture"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// maxImageBytes is twice what the most pixels take in 16-bit RGBA with no compression.
const maxImageBytes = 2 << 30

// ReadImage reads a JPEG, PNG, WebP, BMP, TIFF or PNM file of size bytes as a viewer shows
// it: upright by its EXIF orientation, and on white where it is transparent. The result is
// RGB, as uint8[rows, columns, 3], whatever the file's colours and depth. Colour profiles
// are ignored. More than 2^27 pixels are an error before anything is decoded.
func ReadImage(r io.ReaderAt, size int64) (*tensor.Tensor, error) {
	if size > maxImageBytes {
		return nil, fmt.Errorf("the picture's file passes the limit of %d GiB", maxImageBytes>>30)
	}
	data, err := io.ReadAll(io.NewSectionReader(r, 0, size))
	if err != nil {
		return nil, err
	}
	p, err := picture.ReadOnWhite(data)
	if err != nil {
		return nil, err
	}
	return tensor.From(p.RGB, p.Height, p.Width, 3)
}
