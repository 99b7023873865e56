package picture

import (
	"cmp"
	"errors"
)

var errCorrupt = errors.New("its coded data is corrupt")

// bitReader reads the coded data between the markers of a JPEG file. It keeps the first
// error, and reads zeros past the end.
type bitReader struct {
	data []byte
	// window has count bits at its top.
	window uint64
	count  int
	err    error
}

func (r *bitReader) fail(err error) { r.err = cmp.Or(r.err, err) }

// marker skips to the next marker, and returns it.
func (r *bitReader) marker() byte {
	r.window, r.count = 0, 0
	for ; len(r.data) >= 2; r.data = r.data[1:] {
		if marker := r.data[1]; r.data[0] == 0xFF && marker != 0 && marker != 0xFF {
			r.data = r.data[2:]
			return marker
		}
	}
	r.fail(errTruncated)
	return 0
}

// fill stops before a marker. A byte of 0xFF that is data has a 0 after it.
func (r *bitReader) fill() {
	for r.count <= 56 && len(r.data) >= 2 && (r.data[0] != 0xFF || r.data[1] == 0) {
		b := r.data[0]
		r.window, r.count, r.data = r.window|uint64(b)<<(56-r.count), r.count+8, r.data[1:]
		if b == 0xFF {
			r.data = r.data[1:]
		}
	}
}

// bits reads a number of at most 16 bits.
func (r *bitReader) bits(n int) int {
	if r.count < n {
		r.fill()
		if r.count < n {
			r.fail(errTruncated)
			r.count = n
		}
	}
	x := int(r.window >> (64 - n))
	r.window, r.count = r.window<<n, r.count-n
	return x
}

// signed reads a number whose magnitude has n bits. The lower half of the codes are negative.
func (r *bitReader) signed(n int) int {
	x := r.bits(n)
	if x < 1<<n>>1 {
		return x + 1 - 1<<n
	}
	return x
}

const longestCode = 16

// huffman is a canonical code: those of each length count on from the shorter ones.
type huffman struct {
	symbols []byte
	// For each length, ends has the first code past it, padded to the longest, and
	// offsets has what turns a code into the index of its symbol.
	ends, offsets [longestCode + 1]int
}

// readHuffman reads the number of codes of each length, and then their symbols. It
// returns nil if they make no code.
func readHuffman(data []byte) (h *huffman, rest []byte) {
	if len(data) < longestCode {
		return nil, nil
	}
	h, rest = new(huffman), data[longestCode:]
	code, total := 0, 0
	for length := 1; length <= longestCode; length++ {
		count := int(data[length-1])
		h.offsets[length] = total - 2*code
		code, total = 2*code+count, total+count
		h.ends[length] = code << (longestCode - length)
	}
	if code > 1<<longestCode || total > len(rest) {
		return nil, nil
	}
	h.symbols = rest[:total]
	return h, rest[total:]
}

func (r *bitReader) symbol(h *huffman) byte {
	if r.count < longestCode {
		r.fill()
	}
	next := int(r.window >> (64 - longestCode))
	for length := 1; length <= longestCode; length++ {
		if next < h.ends[length] {
			return h.symbols[r.bits(length)+h.offsets[length]]
		}
	}
	r.fail(errCorrupt)
	return 0
}
