package vorbis

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
)

// maxNumbers bounds the codebooks, which a few bytes can make vast. Encoders need a tenth of it.
const maxNumbers = 1 << 22

// setup is what a stream's headers say.
type setup struct {
	channels, rate int
	// halves are the coefficients in a short and in a long block.
	halves [2]int
	modes  []mode
	// numbers is the size of the codebooks.
	numbers int
}

type mode struct {
	long int
	*mapping
}

// mapping says how each channel is coded.
type mapping struct {
	// couples are pairs of channels that are coded as a magnitude and an angle.
	couples  [][2]int
	submapOf []int
	floors   []*floor
	residues []*residue
}

// header reads a setup. It stops with a panic of a failure, which parse recovers.
type header struct {
	reader
	*setup
	books []*codebook
}

type failure struct{ error }

func (h *header) expect(ok bool) {
	if !ok || h.ended {
		panic(failure{fmt.Errorf("%w: its header is not valid", errDamaged)})
	}
}

func (h *header) spend(count, each int) {
	if count > (maxNumbers-h.numbers)/each {
		panic(failure{fmt.Errorf("%w: its codebooks have more than %d numbers", errors.ErrUnsupported, maxNumbers)})
	}
	h.numbers += count * each
}

func (h *header) float() float32 {
	mantissa, exponent, sign := h.read(21), h.read(10), h.bit()
	return float32(math.Ldexp(float64(mantissa*(1-2*sign)), exponent-788))
}

// index reads a number below count.
func (h *header) index(count, width int) int {
	i := h.read(width)
	h.expect(i < count)
	return i
}

func pick[T any](h *header, list []T, width int) T { return list[h.index(len(list), width)] }

// list reads a count, and so many items.
func list[T any](h *header, width int, item func() T) []T {
	items := make([]T, h.read(width)+1)
	for i := range items {
		items[i] = item()
	}
	return items
}

// headers is the number of packets before the sound. The second has only comments.
const headers = 3

// parse reads one of the headers.
func (s *setup) parse(index int, data []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			failed, ok := cause.(failure)
			if !ok {
				panic(cause)
			}
			err = failed.error
		}
	}()
	h := &header{reader: reader{data: data}, setup: s}
	h.expect(h.read(8) == 2*index+1)
	for _, letter := range "vorbis" {
		h.expect(h.read(8) == int(letter))
	}
	switch index {
	case 0:
		h.identification()
	case headers - 1:
		h.coding()
	}
	return nil
}

func (h *header) identification() {
	const bitRates = 3 * 32
	h.expect(h.read(32) == 0)
	h.channels, h.rate = h.read(8), h.read(32)
	h.at += bitRates
	short, long := h.read(4), h.read(4)
	h.expect(h.channels > 0 && 6 <= short && short <= long && long <= 13 && h.flag())
	h.halves = [2]int{1 << (short - 1), 1 << (long - 1)}
}

func (h *header) coding() {
	h.books = list(h, 8, h.codebook)
	for range h.read(6) + 1 { // These are reserved.
		h.expect(h.read(16) == 0)
	}
	floors, residues := list(h, 6, h.floor), list(h, 6, h.residue)
	mappings := list(h, 6, func() *mapping { return h.mapping(floors, residues) })
	h.modes = list(h, 6, func() mode {
		long := h.bit()
		h.expect(h.read(32) == 0)
		return mode{long, pick(h, mappings, 8)}
	})
	h.expect(h.flag())
}

func (h *header) mapping(floors []*floor, residues []*residue) *mapping {
	h.expect(h.read(16) == 0)
	m, submaps := &mapping{submapOf: make([]int, h.channels)}, 1
	if h.flag() {
		submaps = h.read(4) + 1
	}
	if width := bits.Len(uint(h.channels - 1)); h.flag() {
		m.couples = list(h, 8, func() [2]int {
			couple := [2]int{h.index(h.channels, width), h.index(h.channels, width)}
			h.expect(couple[0] != couple[1])
			return couple
		})
	}
	h.expect(h.read(2) == 0)
	for i := 0; i < h.channels && submaps > 1; i++ {
		m.submapOf[i] = h.index(submaps, 4)
	}
	for range submaps {
		h.read(8)
		m.floors, m.residues = append(m.floors, pick(h, floors, 8)), append(m.residues, pick(h, residues, 8))
	}
	return m
}

// mode starts to read a packet. It reports false for one that has no sound.
func (s *setup) mode(r *reader) (mode, bool) {
	isHeader, i := r.flag(), r.read(bits.Len(uint(len(s.modes)-1)))
	if isHeader || i >= len(s.modes) {
		return mode{}, false
	}
	r.read(2 * s.modes[i].long) // These give the neighbours' sizes, which the neighbours do too.
	return s.modes[i], !r.ended
}
