package picture

// This file turns a JPEG file's coefficients into pixels. Its constants and roundings
// are those that give the results of libjpeg-turbo with its default settings.

func (f *jpegFile) paint() *Picture {
	var rows [4][]byte
	for i := range f.components {
		f.components[i].transform(f.poll)
		rows[i] = make([]byte, f.width)
	}
	hasLuma := f.hasLuma()
	return paint(f.width, f.height, f.poll, func(rgb []byte, y int) {
		for i := range f.components {
			f.components[i].enlarge(rows[i], y)
		}
		for x := range f.width {
			r, g, b := rows[0][x], rows[0][x], rows[0][x]
			if len(f.components) > 1 {
				g, b = rows[1][x], rows[2][x]
			}
			if hasLuma {
				r, g, b = fromLuma(int(r), int(g)-128, int(b)-128)
			}
			if black := rows[3]; black != nil {
				if !hasLuma { // Adobe stores each ink inverted, and converting to luma undid that
					r, g, b = ^r, ^g, ^b
				}
				r, g, b = underInk(black[x], r), underInk(black[x], g), underInk(black[x], b)
			}
			rgb[3*x], rgb[3*x+1], rgb[3*x+2] = r, g, b
		}
	})
}

// hasLuma reports whether the first three channels are Y, Cb and Cr. No one field says so.
func (f *jpegFile) hasLuma() bool {
	switch c := f.components; {
	case len(c) == 1:
		return false
	case len(c) == 3 && f.jfif:
		return true
	case len(c) == 3 && f.adobe < 0:
		return string([]byte{c[0].id, c[1].id, c[2].id}) != "RGB"
	}
	return f.adobe > 0
}

func fromLuma(y, cb, cr int) (r, g, b byte) {
	y = y<<16 + 1<<15
	return clamp((y + 91881*cr) >> 16), clamp((y - 22554*cb - 46802*cr) >> 16), clamp((y + 116130*cb) >> 16)
}

func underInk(light, ink byte) byte { return light - byte((int(light)*int(ink)+127)/255) }

// enlarge fills a row of pixels. Ties round up and down in turn, so that colours do not drift.
func (c *component) enlarge(pixels []byte, y int) {
	switch {
	case c.across == 2 && c.down == 2 && c.width > 2:
		c.blend(pixels, y, [2]int{8, 7})
	case c.across == 2 && c.down == 1 && c.width > 2:
		c.blend(pixels, y, [2]int{4, 8})
	case c.across == 1 && c.down == 2:
		c.blend(pixels, y, [2]int{4 << (y & 1), 4 << (y & 1)})
	default:
		c.repeat(pixels, y)
	}
}

// zigzag has the row and column of each coefficient. They go up and down the diagonals in turn.
var zigzag = func() (places [64]struct{ row, column uint8 }) {
	k := 0
	for diagonal := range 15 {
		for i := max(diagonal-7, 0); i <= min(diagonal, 7); i++ {
			row := i
			if diagonal%2 == 0 {
				row = diagonal - i
			}
			places[k].row, places[k].column = uint8(row), uint8(diagonal-row)
			k++
		}
	}
	return places
}()

// transform replaces the blocks with samples.
func (c *component) transform(poll func()) {
	// The constants have 13 bits of fraction. The first pass keeps 2 of them, and each
	// pass leaves its result √8 times too large.
	const firstShift, secondShift = 13 - 2, 13 + 2 + 3
	c.samples = make([]byte, 64*len(c.blocks))
	for i := range c.blocks {
		x, y := 8*i%c.stride, 8*i/c.stride*8
		if x == 0 {
			poll()
		}
		var columns, rows [8][8]int
		for k, coefficient := range &c.blocks[i] {
			columns[zigzag[k].column][zigzag[k].row] = int(coefficient) * int(c.steps[k])
		}
		for column := range columns {
			for row, v := range inverseDCT(&columns[column]) {
				rows[row][column] = (v + 1<<(firstShift-1)) >> firstShift
			}
		}
		for row := range rows {
			samples := c.samples[(y+row)*c.stride+x:][:8]
			for column, v := range inverseDCT(&rows[row]) {
				samples[column] = clamp(128 + (v+1<<(secondShift-1))>>secondShift)
			}
		}
	}
	c.blocks = nil
}

// inverseDCT is the factoring of Loeffler, Ligtenberg and Moschytz, in fixed point.
func inverseDCT(f *[8]int) [8]int {
	sum, difference, turn := (f[0]+f[4])<<13, (f[0]-f[4])<<13, 4433*(f[2]+f[6])
	outer, inner := turn+6270*f[2], turn-15137*f[6]
	e0, e1, e2, e3 := sum+outer, difference+inner, difference-inner, sum-outer

	all := 9633 * (f[1] + f[3] + f[5] + f[7])
	p17, p35, p37, p15 := -7373*(f[1]+f[7]), -20995*(f[3]+f[5]), all-16069*(f[3]+f[7]), all-3196*(f[1]+f[5])
	o0, o1, o2, o3 := 12299*f[1]+p17+p15, 25172*f[3]+p35+p37, 16819*f[5]+p35+p15, 2446*f[7]+p17+p37

	return [8]int{e0 + o0, e1 + o1, e2 + o2, e3 + o3, e3 - o3, e2 - o2, e1 - o1, e0 - o0}
}
