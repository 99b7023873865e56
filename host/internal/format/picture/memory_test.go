package picture

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"runtime"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
)

func TestMemoryBoundsWhatDecodingTakes(t *testing.T) {
	for name, encode := range map[string]func(io.Writer, image.Image) error{
		"PNG":  png.Encode,
		"BMP":  bmp.Encode,
		"JPEG": func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) },
		"TIFF": func(w io.Writer, m image.Image) error { return tiff.Encode(w, m, nil) },
	} {
		for _, size := range []image.Point{{700, 500}, {60000, 1}} {
			var file bytes.Buffer
			if err := encode(&file, image.NewNRGBA(image.Rectangle{Max: size})); err != nil {
				t.Fatal(err)
			}
			_, _ = decode(file.Bytes()) // Tables that are made once do not count.
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := decode(file.Bytes())
			runtime.ReadMemStats(&after)
			const fixed = 128 << 10 // A decompressor's window does not grow with the picture.
			if took, bound := int(after.TotalAlloc-before.TotalAlloc), Memory(file.Bytes()); err != nil || took > bound+fixed || bound > 5*took {
				t.Errorf("%s of %v: took %d bytes, and the bound is %d: %v", name, size, took, bound, err)
			}
		}
	}
	for _, r := range recordings(t) {
		if bound := Memory(r.File); bound < 3*r.Width*r.Height {
			t.Errorf("%s: the bound is %d", r.Name, bound)
		}
	}
}
