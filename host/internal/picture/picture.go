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
	"golang.org/x/image/webp"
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
	{"WebP", []string{"RIFF"}, library(webp.DecodeConfig, webp.Decode)},
	{"BMP", []string{"BM"}, library(bmp.DecodeConfig, bmp.Decode)},
	{"TIFF", []string{"II*\x00", "MM\x00*"}, library(tiff.DecodeConfig, tiff.Decode)},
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
			return nil, err
		}
		decoded, err := decode(bytes.NewReader(data))
		if err != nil {
			return nil, err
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
				c := color.NRGBAModel.Convert(decoded.At(bounds.Min.X+x, bounds.Min.Y+y)).(color.NRGBA)
				rgb[3*x], rgb[3*x+1], rgb[3*x+2] = c.R, c.G, c.B
			}
		}), nil
	}
}

func clamp(x int) byte { return byte(min(max(x, 0), 255)) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
