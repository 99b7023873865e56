package picture

import (
	"errors"
	"fmt"
	"image"
)

// Encode gives a PPM file of an image's pixels. It is the quickest way to hand an image to
// something that takes files.
func Encode(m image.Image) ([]byte, error) {
	if m == nil {
		return nil, errors.New("the image is nil")
	}
	size := m.Bounds().Size()
	if size.X < 1 || size.Y < 1 || size.X > maxPixels/size.Y {
		return nil, fmt.Errorf("expected an image of 1 to %d pixels, got %d×%d", maxPixels, size.X, size.Y)
	}
	return append(fmt.Appendf(nil, "P6 %d %d 255\n", size.X, size.Y), FromImage(m).RGB...), nil
}
