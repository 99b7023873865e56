package preprocess

import (
	"encoding/binary"

	"github.com/tenon-runtime/tenon/host/internal/format/picture"
)

// raster is a rectangle of RGB pixels.
type raster struct {
	pixels                []byte
	width, height, stride int
}

func newRaster(width, height int) raster {
	return raster{make([]byte, 3*width*height), width, height, 3 * width}
}

func (r raster) row(y int) []byte { return r.pixels[y*r.stride:][:3*r.width] }

// resize returns the part of the resized picture that the axes keep. It reads only the pixels
// that reach that part.
func resize(pic *picture.Picture, rows, cols axis, f *filter) raster {
	down, across := f.taps(rows), f.taps(cols)
	top, height := rebase(down)
	left, width := rebase(across)
	r := raster{pic.RGB[3*(top*pic.Width+left):], width, height, 3 * pic.Width}

	// Each pass rounds to bytes, so their order shows in the result. This is Pillow's rule for
	// it, which also keeps the picture between the passes no larger than the source or the result.
	lostRows, lostCols := rows.source-rows.resized, cols.source-cols.resized
	rowsFirst := lostRows > max(0, 2*lostCols)
	if rowsFirst {
		r = r.mixRows(down)
	}
	if lostCols != 0 {
		r = r.mixColumns(across)
	}
	if lostRows != 0 && !rowsFirst {
		r = r.mixRows(down)
	}
	return r
}

// rebase returns the range of the source that some taps read, and makes them count from its start.
func rebase(list []taps) (first, count int) {
	first = list[0].first
	for i := range list {
		list[i].first -= first
		count = max(count, list[i].first+len(list[i].weights))
	}
	return first, count
}

// pair is two 32-bit numbers, as low + high·2³². One multiplication then weighs two levels.
type pair int64

// halves starts two sums, so that they round to the nearest level.
const halves pair = one/2 + one/2<<32

// levels turns two sums into bytes.
func (p pair) levels() (low, high byte) {
	level := func(sum pair) byte { return byte(min(max(sum>>fractionBits, 0), 255)) }
	first := pair(int32(p))
	return level(first), level((p - first) >> 32)
}

// mixColumns changes the width, two rows at a time.
func (r raster) mixColumns(list []taps) raster {
	out, pixels := newRaster(len(list), r.height), make([][3]pair, r.width)
	for y := 0; y < r.height; y += 2 {
		next := min(y+1, r.height-1)
		pairUp(pixels, r.row(y), r.row(next))
		upper, lower := out.row(y), out.row(next)
		for x, t := range list {
			red, green, blue := weigh(pixels[t.first:], t.weights)
			a, b := (*[3]byte)(upper[3*x:]), (*[3]byte)(lower[3*x:])
			a[0], b[0] = red.levels()
			a[1], b[1] = green.levels()
			a[2], b[2] = blue.levels()
		}
	}
	return out
}

func pairUp(pixels [][3]pair, upper, lower []byte) {
	lower = lower[:len(upper)]
	for x := range pixels {
		p, a, b := &pixels[x], upper[3*x:3*x+3:3*x+3], lower[3*x:3*x+3:3*x+3]
		p[0], p[1], p[2] = pair(a[0])|pair(b[0])<<32, pair(a[1])|pair(b[1])<<32, pair(a[2])|pair(b[2])<<32
	}
}

// weigh is apart from its caller so that its loop has the registers to itself.
//
//go:noinline
func weigh(pixels [][3]pair, weights []int32) (red, green, blue pair) {
	red, green, blue, pixels = halves, halves, halves, pixels[:len(weights)]
	for i, w := range weights {
		p := &pixels[i]
		red, green, blue = red+p[0]*pair(w), green+p[1]*pair(w), blue+p[2]*pair(w)
	}
	return red, green, blue
}

// mixRows changes the height, eight bytes of a row at a time.
func (r raster) mixRows(list []taps) raster {
	out := newRaster(r.width, len(list))
	for y, t := range list {
		row, source := out.row(y), r.pixels[t.first*r.stride:]
		x := 0
		for ; x+8 <= len(row); x += 8 {
			a, b, c, d := weighEight(source[x:], r.stride, t.weights)
			to := (*[8]byte)(row[x:])
			to[0], to[4] = a.levels()
			to[1], to[5] = b.levels()
			to[2], to[6] = c.levels()
			to[3], to[7] = d.levels()
		}
		for ; x < len(row); x++ {
			sum := halves
			for i, w := range t.weights {
				sum += pair(source[i*r.stride+x]) * pair(w)
			}
			row[x], _ = sum.levels()
		}
	}
	return out
}

// weighEight sums eight bytes down some rows. Each pair has bytes that lie four apart.
func weighEight(source []byte, stride int, weights []int32) (a, b, c, d pair) {
	const mask = 0xFF + 0xFF<<32
	a, b, c, d = halves, halves, halves, halves
	at := 0
	for _, weight := range weights {
		v, w := pair(binary.LittleEndian.Uint64(source[at:at+8:at+8])), pair(weight)
		a, b, c, d = a+(v&mask)*w, b+(v>>8&mask)*w, c+(v>>16&mask)*w, d+(v>>24&mask)*w
		at += stride
	}
	return a, b, c, d
}
