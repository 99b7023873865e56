package picture

import (
	"bytes"
	"image"
	"image/color"
	"io"
)

// Memory returns an upper bound on the bytes that [Decode] holds at once, from a file's
// header alone. It is 0 for a header that Decode refuses.
func Memory(data []byte) int {
	f := formatOf(data)
	if f.measure == nil {
		return 0
	}
	width, height, bytesPerPixel := f.measure(data)
	if checkSize(width, height) != nil {
		return 0
	}
	return width * height * (bytesPerPixel + 3)
}

// measurer returns a picture's size, and the bytes that its decoder needs for each pixel
// besides the red, green and blue that it gives.
type measurer func(data []byte) (width, height, bytesPerPixel int)

// measureJPEG counts a coefficient of two bytes and a sample for each channel.
func measureJPEG(data []byte) (width, height, bytesPerPixel int) {
	r := bitReader{data: data}
	for marker, body := r.nextSegment(); r.err == nil; marker, body = r.nextSegment() {
		if marker >= baselineFrame && marker <= progressiveFrame && len(body) >= 6 {
			width, height = word(body[3:]), word(body[1:])
			const largestUnit = 32 // Blocks fill whole units, so a thin picture is mostly padding.
			padded := (width + largestUnit) * (height + largestUnit)
			return width, height, ceilDiv(3*min(int(body[5]), 4)*padded, max(width*height, 1))
		}
	}
	return 0, 0, 0
}

func measurePNM(data []byte) (width, height, bytesPerPixel int) {
	r := &pnmReader{data: data[2:]}
	return r.number(), r.number(), 0
}

// measureLibrary counts the library's image twice, since interlacing and compression each
// need a copy, and three rows of it for filters. One more byte is for alpha.
func measureLibrary(config func(io.Reader) (image.Config, error)) measurer {
	return func(data []byte) (width, height, bytesPerPixel int) {
		c, err := config(bytes.NewReader(data))
		if err != nil {
			return 0, 0, 0
		}
		depth := 4
		if _, isPalette := c.ColorModel.(color.Palette); !isPalette {
			switch c.ColorModel {
			case color.RGBA64Model, color.NRGBA64Model, color.Gray16Model:
				depth = 8
			}
		}
		return c.Width, c.Height, 2*depth + ceilDiv(3*depth, max(c.Height, 1)) + 1
	}
}
