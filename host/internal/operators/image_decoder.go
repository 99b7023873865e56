package operators

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"io"
	"regexp"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	"golang.org/x/image/webp"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/dim"
	"github.com/tenon-runtime/tenon/host/internal/ir"
	"github.com/tenon-runtime/tenon/host/internal/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() { define("ImageDecoder", imageDecoder, "pixel_format") }

// maxPixels keeps a small file from asking for a huge picture.
const maxPixels = 1 << 26

// exactFormats are those whose pixels do not depend on the decoder.
var exactFormats = []struct {
	magic  *regexp.Regexp
	config func(io.Reader) (image.Config, error)
	decode func(io.Reader) (image.Image, error)
}{
	{regexp.MustCompile(`^.PNG`), png.DecodeConfig, png.Decode},
	{regexp.MustCompile(`^BM`), bmp.DecodeConfig, bmp.Decode},
	{regexp.MustCompile(`^(II\*\x00|MM\x00\*)`), tiff.DecodeConfig, tiff.Decode},
	{regexp.MustCompile(`(?s)^RIFF.{1,4}WEBPVP8L`), webp.DecodeConfig, webp.Decode},
}

func imageDecoder(n *node) *ir.Value {
	if x := n.In(0); x.DType != abi.Uint8 || x.Rank() != 1 {
		ir.Fail("expected uint8 of rank 1, got %v", x)
	}
	format := n.Choice("pixel_format", "RGB", "BGR", "Grayscale")
	rgb := onHost(n, n.In(0), func(rt lower.Runtime, x *value.Tensor) *value.Tensor {
		picture := decodeImage(x.Bytes())
		bounds := picture.Bounds()
		y := rt.New(abi.Uint8, bounds.Dy(), bounds.Dx(), 3)
		pixels := y.Bytes()[:0]
		for row := bounds.Min.Y; row < bounds.Max.Y; row++ {
			rt.Poll()
			for column := bounds.Min.X; column < bounds.Max.X; column++ {
				c := color.NRGBAModel.Convert(picture.At(column, row)).(color.NRGBA)
				pixels = append(pixels, c.R, c.G, c.B)
			}
		}
		return y
	})
	switch format {
	case "BGR":
		return rgb.Slice(2, dim.Const(2), dim.Const(3), -1)
	case "Grayscale": // the luma of ITU-R 601, in 16-bit fixed point
		luma := rgb.Cast(abi.Int32).Mul(n.Floats(abi.Int32, 19595, 38470, 7471)).Reduce(abi.Add, 2)
		return luma.Plus(1 << 15).Div(luma.Like(1 << 16)).Cast(abi.Uint8)
	}
	return rgb
}

func decodeImage(data []byte) image.Image {
	for _, format := range exactFormats {
		if !format.magic.Match(data) {
			continue
		}
		config, err := format.config(bytes.NewReader(data))
		ir.Check(err)
		if config.Height > maxPixels/max(config.Width, 1) {
			ir.Fail("a picture of %d by %d has more than %d pixels", config.Width, config.Height, maxPixels)
		}
		picture, err := format.decode(bytes.NewReader(data))
		ir.Check(err)
		return picture
	}
	ir.Unsupported("the picture is not PNG, BMP, TIFF or lossless WebP: JPEG, JPEG 2000, lossy WebP and PNM are not decoded")
	return nil
}
