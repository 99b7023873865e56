package vorbis

import (
	"math"
	"math/bits"
)

// codebook is a Huffman code, whose entries may stand for vectors.
type codebook struct {
	// tree has its root at 1. A node is the index of its two children, or else ^entry, or 0 for no code.
	tree       []int32
	dimensions int
	vectors    []float32
}

func (h *header) codebook() *codebook {
	h.expect(h.read(24) == 0x564342)
	c := &codebook{tree: []int32{0, 0}, dimensions: h.read(16)}
	entries := h.read(24)
	h.expect(c.dimensions > 0 && entries > 0)
	h.spend(entries, 2)
	c.assign(h, h.codeLengths(entries))
	kind := h.read(4)
	h.expect(kind <= 2)
	if kind == 0 {
		return c
	}

	h.spend(entries, c.dimensions)
	least, step, width, cumulative := h.float(), h.float(), h.read(4)+1, h.flag()
	count, isLattice := entries*c.dimensions, kind == 1
	if isLattice { // An entry's digits, in this base, choose its values.
		count = int(math.Pow(float64(entries)+0.5, 1/float64(c.dimensions)))
	}
	values := make([]float32, count)
	for i := range values {
		values[i] = least + step*float32(h.read(width))
	}
	c.vectors = make([]float32, entries*c.dimensions)
	for entry := range entries {
		for i, digits := entry*c.dimensions, entry; i < (entry+1)*c.dimensions; i, digits = i+1, digits/count {
			if c.vectors[i] = values[i%count]; isLattice {
				c.vectors[i] = values[digits%count]
			}
			if cumulative && i > entry*c.dimensions {
				c.vectors[i] += c.vectors[i-1]
			}
		}
	}
	return c
}

const longestCode = 32

// codeLengths has 0 for an entry that is not used.
func (h *header) codeLengths(entries int) []uint8 {
	lengths := make([]uint8, 0, entries)
	if ordered := h.flag(); ordered {
		for length := h.read(5) + 1; len(lengths) < entries; length++ {
			count := h.read(bits.Len(uint(entries - len(lengths))))
			h.expect(length <= longestCode && count <= entries-len(lengths))
			for range count {
				lengths = append(lengths, uint8(length))
			}
		}
		return lengths
	}
	lengths, sparse := lengths[:entries], h.flag()
	for i := range lengths {
		if !sparse || h.flag() {
			lengths[i] = uint8(h.read(5) + 1)
		}
	}
	return lengths
}

// assign gives each entry in turn the lowest free code of its length.
func (c *codebook) assign(h *header, lengths []uint8) {
	free, used := [longestCode + 1]int{1}, 0 // There is at most one free node at each depth.
	for entry, length := range lengths {
		if length == 0 {
			continue
		}
		depth := length
		for ; free[depth] == 0; depth-- {
			h.expect(depth > 0)
		}
		node := free[depth]
		for free[depth] = 0; depth < length; depth++ {
			c.tree[node], node = int32(len(c.tree)), len(c.tree)
			c.tree, free[depth+1] = append(c.tree, 0, 0), node+1
		}
		c.tree[node] = ^int32(entry)
		used++
	}
	if used == 1 { // Either bit stands for a lone entry.
		c.tree[3] = c.tree[2]
	}
}

// entry reads a code. One that the book lacks ends the packet.
func (c *codebook) entry(r *reader) int {
	node := c.tree[1]
	for node > 0 {
		node = c.tree[int(node)+r.bit()]
	}
	if node == 0 {
		r.ended = true
		return 0
	}
	return int(^node)
}

func (c *codebook) vector(r *reader) []float32 {
	return c.vectors[c.entry(r)*c.dimensions:][:c.dimensions]
}
