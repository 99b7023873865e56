package abi

import (
	"fmt"
	"slices"
)

// Binding gives one run of a program its sizes and addresses.
//
// In shared memory it is a list of 64-bit integers:
//
//	the size of the arena
//	for each buffer:   segment, offset, size
//	for each node:
//	    for each input, then each output:   offset, dimensions…, strides…
//	    parameters…
type Binding struct {
	// ArenaSize is the number of bytes that the stream's arena must have.
	ArenaSize int
	// Buffers has the place of each of the program's buffers.
	Buffers []Region
	// Calls has the layouts and parameters of each of the program's nodes. Their
	// views have no Data until [Binding.Resolve].
	Calls []Call

	// The slices of Calls point into these, which keeps a run's reading of them sequential.
	words []int
	views []View
	// sites has an entry for each of views.
	sites []site
}

// site says where to find a view's buffer and offset, and which call has it.
type site struct{ buffer, word, call int32 }

// RegionWords is the length of a buffer's entry in an encoded binding.
const RegionWords = 3

// NewBinding returns a binding with room for any run of p.
func NewBinding(p *Program) *Binding {
	words, views := 0, 0
	for _, node := range p.Nodes {
		words += node.Params
		for _, operands := range [][]Operand{node.Inputs, node.Outputs} {
			for _, operand := range operands {
				words, views = words+1+2*operand.Rank, views+1
			}
		}
	}
	b := &Binding{
		Buffers: make([]Region, len(p.Buffers)),
		Calls:   make([]Call, len(p.Nodes)),
		words:   make([]int, 0, words),
		views:   make([]View, 0, views),
		sites:   make([]site, 0, views),
	}
	for i := range p.Nodes {
		node := &p.Nodes[i]
		b.Calls[i] = Call{Node: node, Inputs: b.addViews(i, node.Inputs), Outputs: b.addViews(i, node.Outputs), Params: b.addWords(node.Params)}
	}
	return b
}

func (b *Binding) addWords(n int) []int {
	first := len(b.words)
	b.words = b.words[:first+n]
	return slices.Clip(b.words[first:])
}

func (b *Binding) addViews(call int, operands []Operand) []View {
	first := len(b.views)
	for _, operand := range operands {
		b.sites = append(b.sites, site{int32(operand.Buffer), int32(len(b.words)), int32(call)})
		b.addWords(1) // the offset, which Decode copies
		b.views = append(b.views, View{DType: operand.DType, Layout: Layout{Dims: b.addWords(operand.Rank), Strides: b.addWords(operand.Rank)}})
	}
	return slices.Clip(b.views[first:])
}

// Decode reads an encoded binding, without allocating, and checks that every
// operand lies inside its buffer. locate maps a region of a segment to its bytes.
func (b *Binding) Decode(words []int64, locate func(Region) ([]byte, error)) error {
	header := 1 + RegionWords*len(b.Buffers)
	if len(words) != header+len(b.words) {
		return fmt.Errorf("the binding has %d words and the program needs %d", len(words), header+len(b.words))
	}
	if b.ArenaSize = int(words[0]); b.ArenaSize < 0 {
		return fmt.Errorf("the arena has the size %d", b.ArenaSize)
	}
	for i := range b.Buffers {
		entry := words[1+RegionWords*i:]
		r := Region{Segment: SegmentID(entry[0]), Offset: int(entry[1]), Size: int(entry[2])}
		if r.Segment != 0 {
			var err error
			if r.Data, err = locate(r); err != nil {
				return fmt.Errorf("buffer %d: %w", i, err)
			}
		} else if r.Offset < 0 || r.Size < 0 || r.Size > b.ArenaSize-r.Offset {
			return fmt.Errorf("buffer %d lies outside the arena", i)
		}
		b.Buffers[i] = r
	}
	for i, word := range words[header:] {
		b.words[i] = int(word)
	}
	for i, site := range b.sites {
		view := &b.views[i]
		view.Offset = b.words[site.word]
		if view.Len() == 0 {
			view.Offset = 0 // so that a kernel can slice at it
		}
		if !view.Within(b.Buffers[site.buffer].Size * 8 / max(view.DType.Bits(), 1)) {
			return fmt.Errorf("%s: an operand lies outside its buffer", b.Calls[site.call].Node.Label)
		}
	}
	return nil
}

// Resolve gives every view its Data, for a device whose arena is ordinary memory
// of at least ArenaSize bytes.
func (b *Binding) Resolve(arena []byte) {
	for i, site := range b.sites {
		if r := &b.Buffers[site.buffer]; r.Segment == 0 {
			b.views[i].Data = arena[r.Offset : r.Offset+r.Size : r.Offset+r.Size]
		} else {
			b.views[i].Data = r.Data
		}
	}
}
