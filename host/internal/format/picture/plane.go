package picture

// plane is one channel of a picture, perhaps with fewer samples than it has pixels.
type plane struct {
	samples               []byte
	width, height, stride int
	// across and down are the pixels that share a sample.
	across, down int
}

func (p *plane) row(y int) []byte { return p.samples[y*p.stride:][:p.width] }

// repeat fills a row of pixels with the samples that cover them.
func (p *plane) repeat(pixels []byte, y int) {
	row := p.row(y / p.down)
	if p.across == 1 {
		copy(pixels, row)
		return
	}
	for x := range pixels {
		pixels[x] = row[x/p.across]
	}
}

// blend fills a row of pixels from samples that cover one or two each way. Along an axis
// of two, the nearest sample weighs 3 and the next 1. Before the sum is divided by 16,
// it gets the rounding of an even or an odd column.
func (p *plane) blend(pixels []byte, y int, rounding [2]int) {
	nearY, farY := neighbours(y, p.down, p.height)
	nearRow, farRow := p.row(nearY), p.row(farY)
	column := func(x int) int { return 3*int(nearRow[x]) + int(farRow[x]) }
	for x := range pixels {
		near, far := neighbours(x, p.across, p.width)
		pixels[x] = byte((3*column(near) + column(far) + rounding[x&1]) >> 4)
	}
}

func neighbours(pixel, cover, samples int) (near, far int) {
	if cover == 1 {
		return pixel, pixel
	}
	near = pixel >> 1
	return near, min(max(near-1+2*(pixel&1), 0), samples-1)
}
