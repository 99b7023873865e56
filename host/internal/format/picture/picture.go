// Package picture takes the bytes of an image file and gives 8-bit RGB pixels. The lossy
// formats leave some arithmetic to the decoder, and models were trained on what libjpeg and
// libwebp make of them, so it gives the very pixels of those, as Pillow does.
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
const maxPixels = 1 << 27

// Picture has a red, a green and a blue byte for each pixel, row by row.
type Picture struct {
	Width, Height int
	RGB           []byte
	// alpha has a byte for each pixel, or is nil if all are opaque.
	alpha []byte
}

type decoder func(data []byte, poll func()) (*Picture, error)

type format struct {
	name     string
	prefixes []string
	decode   decoder
	measure  measurer
}

var formats = []format{
	{"JPEG", []string{"\xFF\xD8"}, decodeJPEG, measureJPEG},
	{"PNG", []string{"\x89PNG"}, library(png.DecodeConfig, png.Decode), measureLibrary(png.DecodeConfig)},
	{"WebP", []string{"RIFF"}, decodeWebP, measureLibrary(webp.DecodeConfig)},
	{"BMP", []string{"BM"}, library(bmp.DecodeConfig, bmp.Decode), measureLibrary(bmp.DecodeConfig)},
	{"TIFF", []string{"II*\x00", "MM\x00*"}, decodeTIFF, measureLibrary(tiff.DecodeConfig)},
	{"PNM", []string{"P1", "P2", "P3", "P4", "P5", "P6"}, decodePNM, measurePNM},
	{"JPEG 2000", []string{"\x00\x00\x00\x0CjP  ", "\xFF\x4F\xFF\x51"}, func([]byte, func()) (*Picture, error) {
		return nil, unsupported("this format")
	}, nil},
}

// Extensions are those of the files that this package decodes.
var Extensions = []string{".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".pbm", ".pgm", ".ppm", ".pnm"}

func formatOf(data []byte) format {
	for _, f := range formats {
		if slices.ContainsFunc(f.prefixes, func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }) {
			return f
		}
	}
	return format{}
}

// Read gives what models are trained on: the picture turned upright, with its transparency
// dropped. In Pillow that is ImageOps.exif_transpose(Image.open(f)).convert("RGB"), except
// that Pillow clips 16-bit grey to 255, and Read scales it.
func Read(data []byte) (*Picture, error) {
	p, err := Decode(data, func() {})
	if err != nil {
		return nil, err
	}
	return orientationOf(data).upright(p), nil
}

// ReadOnWhite is like [Read], but lays what is transparent on white, as a viewer does.
func ReadOnWhite(data []byte) (*Picture, error) {
	p, err := Decode(data, func() {})
	if err != nil {
		return nil, err
	}
	for i, alpha := range p.alpha {
		for j, level := range p.RGB[3*i:][:3] {
			p.RGB[3*i+j] = byte(int(level)*int(alpha)*0x101/0xFF>>8) + 255 - alpha
		}
	}
	return orientationOf(data).upright(p), nil
}

// Decode gives the pixels as they are stored, without their transparency. It calls poll now
// and then, which may panic to end the work.
func Decode(data []byte, poll func()) (*Picture, error) {
	f := formatOf(data)
	if len(data) == 0 {
		return nil, errors.New("the file is empty")
	} else if f.decode == nil {
		return nil, errors.New("the data is not a JPEG, PNG, WebP, BMP, TIFF or PNM file")
	}
	p, err := f.decode(data, poll)
	if err != nil {
		return nil, fmt.Errorf("cannot decode the %s file: %w", f.name, err)
	}
	return p, nil
}

var errTruncated = errors.New("it is truncated")

func unsupported(what string) error { return fmt.Errorf("%w: %s", errors.ErrUnsupported, what) }

func checkSize(width, height int) error {
	if max(width, height) > maxPixels || height > maxPixels/max(width, 1) {
		return fmt.Errorf("a picture of %d by %d has more than %d pixels", width, height, maxPixels)
	}
	return nil
}

// paint makes a picture of the rows that fill gives it.
func paint(width, height int, poll func(), fill func(rgb []byte, y int)) *Picture {
	p := &Picture{Width: width, Height: height, RGB: make([]byte, 3*width*height)}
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
			p := paintWebP(&m.YCbCr, poll)
			p.alpha = m.A
			return p, nil
		}
		return fromImage(decoded, poll), nil
	}
}

// FromImage gives the pixels of an image, without their transparency.
func FromImage(m image.Image) *Picture { return fromImage(m, func() {}) }

func fromImage(m image.Image, poll func()) *Picture {
	bounds := m.Bounds()
	at := func(x, y int) color.NRGBA { return straight(m.At(x, y)) }
	switch m := m.(type) { // the usual kinds, for which At would allocate
	case *image.NRGBA:
		at = m.NRGBAAt
	case *image.RGBA:
		if m.Opaque() {
			at = (*image.NRGBA)(m).NRGBAAt
		}
	}
	var alpha []byte
	p := paint(bounds.Dx(), bounds.Dy(), poll, func(rgb []byte, y int) {
		for x := range bounds.Dx() {
			c := at(bounds.Min.X+x, bounds.Min.Y+y)
			rgb[3*x], rgb[3*x+1], rgb[3*x+2] = c.R, c.G, c.B
			if c.A < 255 {
				if alpha == nil {
					alpha = bytes.Repeat([]byte{255}, bounds.Dx()*bounds.Dy())
				}
				alpha[y*bounds.Dx()+x] = c.A
			}
		}
	})
	p.alpha = alpha
	return p
}

// classified tells a sound file that a library cannot read from a damaged one.
func classified(err error) error {
	if what, ok := errors.AsType[tiff.UnsupportedError](err); ok {
		return unsupported(string(what))
	}
	if errors.Is(err, bmp.ErrUnsupported) {
		return unsupported("its header, depth or compression")
	}
	if _, damaged := errors.AsType[png.FormatError](err); damaged || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w or damaged: %w", errTruncated, err)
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
