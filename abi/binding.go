package abi

import "fmt"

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

	words []int // what the slices of Calls point into
}

// RegionWords is the length of a buffer's entry in an encoded binding.
const RegionWords = 3

// NewBinding returns a binding with room for any run of p.
func NewBinding(p *Program) *Binding {
	count := 0
	for _, node := range p.Nodes {
		count += node.Params
		for _, operands := range [][]Operand{node.Inputs, node.Outputs} {
			for _, operand := range operands {
				count += 1 + 2*operand.Rank
			}
		}
	}
	b := &Binding{
		Buffers: make([]Region, len(p.Buffers)),
		Calls:   make([]Call, len(p.Nodes)),
		words:   make([]int, count),
	}
	rest := b.words
	take := func(n int) (taken []int) {
		taken, rest = rest[:n:n], rest[n:]
		return taken
	}
	views := func(operands []Operand) []View {
		list := make([]View, len(operands))
		for i, operand := range operands {
			take(1) // the offset, which Decode copies
			list[i] = View{DType: operand.DType, Layout: Layout{Dims: take(operand.Rank), Strides: take(operand.Rank)}}
		}
		return list
	}
	for i := range p.Nodes {
		node := &p.Nodes[i]
		b.Calls[i] = Call{Node: node, Inputs: views(node.Inputs), Outputs: views(node.Outputs), Params: take(node.Params)}
	}
	return b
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
	at := 0
	for i := range b.Calls {
		call := &b.Calls[i]
		if !b.place(call.Inputs, call.Node.Inputs, &at) || !b.place(call.Outputs, call.Node.Outputs, &at) {
			return fmt.Errorf("%s: an operand lies outside its buffer", call.Node.Label)
		}
		at += call.Node.Params
	}
	return nil
}

// place sets the offsets of views from the words at *at, and reports whether all
// the views lie inside their buffers.
func (b *Binding) place(views []View, operands []Operand, at *int) bool {
	for i, operand := range operands {
		view := &views[i]
		view.Offset = b.words[*at]
		*at += 1 + 2*operand.Rank
		if view.Len() == 0 {
			view.Offset = 0 // so that a kernel can slice at it
		}
		if !view.Within(b.Buffers[operand.Buffer].Size * 8 / max(operand.DType.Bits(), 1)) {
			return false
		}
	}
	return true
}

// Resolve gives every view its Data, for a device whose arena is ordinary memory
// of at least ArenaSize bytes.
func (b *Binding) Resolve(arena []byte) {
	resolve := func(views []View, operands []Operand) {
		for i, operand := range operands {
			r := &b.Buffers[operand.Buffer]
			views[i].Data = r.Data
			if r.Segment == 0 {
				views[i].Data = arena[r.Offset : r.Offset+r.Size : r.Offset+r.Size]
			}
		}
	}
	for i := range b.Calls {
		call := &b.Calls[i]
		resolve(call.Inputs, call.Node.Inputs)
		resolve(call.Outputs, call.Node.Outputs)
	}
}
