package wire

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"

	"github.com/tenon-runtime/tenon/host/tensor"
)

const (
	pngMagic  = "\x89PNG\r\n\x1a\n"
	jpegMagic = "\xff\xd8\xff"

	// maxPixels keeps a small file from asking for a huge picture.
	maxPixels = 1 << 27
)

// ReadImage reads a PNG or JPEG file of size bytes as a viewer shows it: upright by its
// EXIF orientation, and on white where it is transparent. The result is RGB, as
// uint8[rows, columns, 3], whatever the file's colours and depth. Colour profiles are
// ignored. More than 2^27 pixels are an error before anything is decoded.
func ReadImage(r io.ReaderAt, size int64) (*tensor.Tensor, error) {
	return readImage(r, size, maxPixels)
}

func readImage(r io.ReaderAt, size int64, limit int) (*tensor.Tensor, error) {
	from := func(offset int64) io.Reader { return io.NewSectionReader(r, offset, size-offset) }
	start, err := io.ReadAll(io.LimitReader(from(0), int64(len(pngMagic))))
	if err != nil {
		return nil, err
	}
	measure, decode, findEXIF := jpeg.DecodeConfig, jpeg.Decode, exifOfJPEG
	if string(start) == pngMagic {
		measure, decode, findEXIF = png.DecodeConfig, png.Decode, exifOfPNG
	} else if !bytes.HasPrefix(start, []byte(jpegMagic)) {
		return nil, notFormat("a PNG or JPEG file", start)
	}
	config, err := measure(from(0))
	if err != nil {
		return nil, undecodable(err)
	}
	if config.Height > limit/max(config.Width, 1) {
		return nil, fmt.Errorf("a picture of %d by %d passes the limit of %d pixels", config.Width, config.Height, limit)
	}
	picture, err := decode(from(0))
	if err != nil {
		return nil, undecodable(err)
	}
	return upright(picture, orientationOf(findEXIF(from(0))))
}

// undecodable puts a decoder's complaint in a user's terms.
func undecodable(err error) error {
	_, oddJPEG := errors.AsType[jpeg.UnsupportedError](err)
	_, oddPNG := errors.AsType[png.UnsupportedError](err)
	_, badJPEG := errors.AsType[jpeg.FormatError](err)
	_, badPNG := errors.AsType[png.FormatError](err)
	switch {
	case oddJPEG || oddPNG:
		return fmt.Errorf("%w: save the picture again as an ordinary PNG or JPEG", err)
	case badJPEG || badPNG:
		return fmt.Errorf("the picture is truncated or damaged: %w", err)
	}
	return truncated(err)
}

// upright converts a row at a time, so that the picture is not held a third time.
func upright(picture image.Image, o orientation) (*tensor.Tensor, error) {
	bounds := picture.Bounds()
	width, height := bounds.Dx(), bounds.Dy()
	shape, across, down := []int{height, width, 3}, 3, 3*width
	if o.transposed {
		shape, across, down = []int{width, height, 3}, 3*height, 3
	}
	origin := 0
	if o.fromRight {
		origin, across = origin+(width-1)*across, -across
	}
	if o.fromBottom {
		origin, down = origin+(height-1)*down, -down
	}
	row := image.NewRGBA(image.Rect(0, 0, width, 1))
	return tensor.Fill(tensor.Uint8, shape, func(pixels []byte) error {
		for y := range height {
			draw.Draw(row, row.Rect, picture, bounds.Min.Add(image.Pt(0, y)), draw.Src)
			for x := range width {
				// The colours are premultiplied, so white adds what the alpha leaves.
				from, to := row.Pix[4*x:][:4], pixels[origin+y*down+x*across:][:3]
				white := 255 - from[3]
				to[0], to[1], to[2] = from[0]+white, from[1]+white, from[2]+white
			}
		}
		return nil
	})
}
