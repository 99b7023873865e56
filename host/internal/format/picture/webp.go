package picture

import (
	"image"

	"golang.org/x/image/webp"
)

func decodeWebP(data []byte, poll func()) (*Picture, error) {
	const flagsAt, animated = 20, 1 << 1
	if len(data) > flagsAt && string(data[8:16]) == "WEBPVP8X" && data[flagsAt]&animated != 0 {
		return nil, unsupported("animation")
	}
	return library(webp.DecodeConfig, webp.Decode)(data, poll)
}

// paintWebP converts the samples of a VP8 frame. They have the narrow range of ITU-R 601,
// which package image does not expect. The fixed-point steps are those of libwebp.
func paintWebP(m *image.YCbCr, poll func()) *Picture {
	width, height := m.Rect.Dx(), m.Rect.Dy()
	chroma := func(samples []byte) *plane {
		return &plane{samples, ceilDiv(width, 2), ceilDiv(height, 2), m.CStride, 2, 2}
	}
	blue, red := chroma(m.Cb), chroma(m.Cr)
	cb, cr := make([]byte, width), make([]byte, width)
	times := func(sample byte, factor int) int { return int(sample) * factor >> 8 }
	return paint(width, height, poll, func(rgb []byte, y int) {
		blue.blend(cb, y, [2]int{8, 8})
		red.blend(cr, y, [2]int{8, 8})
		for x, sample := range m.Y[y*m.YStride:][:width] {
			luma := times(sample, 19077)
			rgb[3*x] = clamp((luma + times(cr[x], 26149) - 14234) >> 6)
			rgb[3*x+1] = clamp((luma - times(cb[x], 6419) - times(cr[x], 13320) + 8708) >> 6)
			rgb[3*x+2] = clamp((luma + times(cb[x], 33050) - 17685) >> 6)
		}
	})
}
