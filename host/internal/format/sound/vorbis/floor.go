package vorbis

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// floor is a spectrum's outline: straight lines, in decibels, between some of its points.
type floor struct {
	partitions []*floorClass
	multiplier int
	// x has the points in the order that they are coded in, and sorted their indices from left to right.
	x, sorted []int
	// neighbours are the nearest earlier points on each side, which predict a point.
	neighbours [][2]int
}

type floorClass struct {
	points, bits int
	master       *codebook
	books        []*codebook // nil for a point that is as predicted
}

const maxPoints = 65

func (h *header) floor() *floor {
	if h.read(16) != 1 {
		panic(failure{fmt.Errorf("%w: it has a floor of type 0, from an encoder older than Vorbis 1.0", errors.ErrUnsupported)})
	}
	f, classes, used := &floor{}, new([16]floorClass), 0
	for range h.read(5) {
		class := h.read(4)
		f.partitions, used = append(f.partitions, &classes[class]), max(used, class+1)
	}
	for i := range used {
		c := &classes[i]
		if c.points, c.bits = h.read(3)+1, h.read(2); c.bits > 0 {
			c.master = pick(h, h.books, 8)
		}
		for range 1 << c.bits {
			c.books = append(c.books, pick(h, append([]*codebook{nil}, h.books...), 8))
		}
	}
	f.multiplier = h.read(2) + 1
	width := h.read(4)
	f.x, f.sorted, f.neighbours = []int{0, 1 << width}, []int{0, 1}, make([][2]int, 2)
	for _, c := range f.partitions {
		for range c.points {
			x := h.read(width)
			at, twice := slices.BinarySearchFunc(f.sorted, x, func(i, x int) int { return f.x[i] - x })
			h.expect(!twice && len(f.x) < maxPoints)
			f.neighbours = append(f.neighbours, [2]int{f.sorted[at-1], f.sorted[at]})
			f.sorted, f.x = slices.Insert(f.sorted, at, len(f.x)), append(f.x, x)
		}
	}
	return f
}

// curve is a floor's points in one block.
type curve struct {
	y    [maxPoints]int
	used [maxPoints]bool
}

func (c *curve) silent() bool { return !c.used[0] }

func (f *floor) decode(r *reader) (c curve) {
	if !r.flag() {
		return curve{}
	}
	levels := [...]int{256, 128, 86, 64}[f.multiplier-1]
	for i := range 2 {
		c.y[i], c.used[i] = r.read(bits.Len(uint(levels-1))), true
	}
	i := 2
	for _, class := range f.partitions {
		choices := 0
		if class.master != nil {
			choices = class.master.entry(r)
		}
		for range class.points {
			low, high := f.neighbours[i][0], f.neighbours[i][1]
			c.y[i] = between(f.x[low], c.y[low], f.x[high], c.y[high], f.x[i])
			if book := class.books[choices%len(class.books)]; book != nil {
				if code := book.entry(r); code != 0 {
					c.y[i], c.used[i], c.used[low], c.used[high] = corrected(c.y[i], code, levels), true, true, true
				}
			}
			choices, i = choices>>class.bits, i+1
		}
	}
	if r.ended {
		return curve{}
	}
	return c
}

func between(x0, y0, x1, y1, x int) int { return y0 + (y1-y0)*(x-x0)/(x1-x0) }

// corrected applies a code that counts outwards from a prediction: on alternate sides, while both have room.
func corrected(predicted, code, levels int) int {
	switch above := levels - predicted; {
	case code < 2*min(above, predicted) && code%2 == 1:
		return predicted - (code+1)/2
	case code < 2*min(above, predicted):
		return predicted + code/2
	case above > predicted:
		return code
	}
	return levels - 1 - code
}

// gains has the amplitude of each level. They span 140 dB.
var gains = func() (gains [256]float32) {
	for i := range gains {
		gains[i] = float32(math.Pow(10, float64(i-255)*140/256/20))
	}
	return gains
}()

// addScaled adds a residue, times the curve, to a spectrum.
func (f *floor) addScaled(spectrum, residue []float32, c *curve) {
	x0, y0 := 0, c.y[0]*f.multiplier
	line := func(x1, y1 int) {
		for x := x0; x < min(x1, len(spectrum)); x++ {
			spectrum[x] += residue[x] * gains[min(max(between(x0, y0, x1, y1, x), 0), len(gains)-1)]
		}
		x0, y0 = x1, y1
	}
	for _, i := range f.sorted[1:] {
		if c.used[i] {
			line(f.x[i], c.y[i]*f.multiplier)
		}
	}
	line(len(spectrum), y0)
}
