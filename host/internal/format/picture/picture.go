// Package picture decodes image files. The lossy formats leave some arithmetic to the
// decoder, and models were trained on what libjpeg and libwebp make of them, so this
// package gives the very pixels of those.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"slices"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
)

// maxPixels keeps a small file from asking for a huge picture.
const maxPixels = 1 << 26

// Picture has a red, a green and a blue byte for each pixel, row by row.
type Picture struct {
	Width, Height int
	RGB           []byte
}

type decoder func(data []byte, poll func()) (*Picture, error)

var formats = []struct {
	name     string
	prefixes []string
	decode   decoder
}{
	{"JPEG", []string{"\xFF\xD8"}, decodeJPEG},
	{"PNG", []string{"\x89PNG"}, library(png.DecodeConfig, png.Decode)},
	{"WebP", []string{"RIFF"}, decodeWebP},
	{"BMP", []string{"BM"}, library(bmp.DecodeConfig, bmp.Decode)},
	{"TIFF", []string{"II*\x00", "MM\x00*"}, decodeTIFF},
	{"PNM", []string{"P1", "P2", "P3", "P4", "P5", "P6"}, decodePNM},
	{"JPEG 2000", []string{"\x00\x00\x00\x0CjP  ", "\xFF\x4F\xFF\x51"}, func([]byte, func()) (*Picture, error) {
		return nil, unsupported("this format")
	}},
}

// Decode reads a file of any format that it knows, and drops transparency. It calls
// poll now and then, which may panic to end the work.
func Decode(data []byte, poll func()) (*Picture, error) {
	for _, format := range formats {
		if slices.ContainsFunc(format.prefixes, func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }) {
			p, err := format.decode(data, poll)
			if err != nil {
				return nil, fmt.Errorf("cannot decode the %s file: %w", format.name, err)
			}
			return p, nil
		}
	}
	return nil, errors.New("the data is not a JPEG, PNG, WebP, BMP, TIFF or PNM file")
}

var errTruncated = errors.New("it ends early")

func unsupported(what string) error { return fmt.Errorf("%w: %s", errors.ErrUnsupported, what) }

func checkSize(width, height int) error {
	if max(width, height) > maxPixels || height > maxPixels/max(width, 1) {
		return fmt.Errorf("a picture of %d by %d has more than %d pixels", width, height, maxPixels)
	}
	return nil
}

// paint makes a picture of the rows that fill gives it.
func paint(width, height int, poll func(), fill func(rgb []byte, y int)) *Picture {
	p := &Picture{width, height, make([]byte, 3*width*height)}
	for y := range height {
		poll()
		fill(p.RGB[3*width*y:][:3*width], y)
	}
	return p
}

// library makes a decoder of the two functions that each of Go's image packages has.
func library(config func(io.Reader) (image.Config, error), decode func(io.Reader) (image.Image, error)) decoder {
	return func(data []byte, poll func()) (*Picture, error) {
		size, err := config(bytes.NewReader(data))
		if err == nil {
			err = checkSize(size.Width, size.Height)
		}
		if err != nil {
			return nil, classified(err)
		}
		decoded, err := decode(bytes.NewReader(data))
		if err != nil {
			return nil, classified(err)
		}
		switch m := decoded.(type) { // only lossy WebP gives these
		case *image.YCbCr:
			return paintWebP(m, poll), nil
		case *image.NYCbCrA:
			return paintWebP(&m.YCbCr, poll), nil
		}
		bounds := decoded.Bounds()
		return paint(bounds.Dx(), bounds.Dy(), poll, func(rgb []byte, y int) {
			for x := range bounds.Dx() {
				c := straight(decoded.At(bounds.Min.X+x, bounds.Min.Y+y))
				rgb[3*x], rgb[3*x+1], rgb[3*x+2] = c.R, c.G, c.B
			}
		}), nil
	}
}

// classified tells a sound file that a library cannot read from a damaged one.
func classified(err error) error {
	if what, ok := errors.AsType[tiff.UnsupportedError](err); ok {
		return unsupported(string(what))
	}
	if errors.Is(err, bmp.ErrUnsupported) {
		return unsupported("its header, depth or compression")
	}
	return err
}

// straight returns a colour that is not multiplied by its alpha. The colour model would
// multiply one of 16 bits and divide again, which loses it where it is transparent.
func straight(c color.Color) color.NRGBA {
	if deep, ok := c.(color.NRGBA64); ok {
		return color.NRGBA{R: byte(deep.R >> 8), G: byte(deep.G >> 8), B: byte(deep.B >> 8), A: byte(deep.A >> 8)}
	}
	return color.NRGBAModel.Convert(c).(color.NRGBA)
}

func clamp(x int) byte { return byte(min(max(x, 0), 255)) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
