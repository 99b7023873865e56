package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Input is a tensor that each run supplies.
type Input struct {
	// Index counts the graph's inputs.
	Index int

	sample   *value.Tensor // valid only while the graph is being built
	elements []dim.Expr
}

// Symbol is a dimension of an input or, if Element is set, one of its elements. Input is
// -1 for a [ChosenSize].
type Symbol struct {
	Input, Index int
	Element      bool
	Expr         dim.Expr
}

// Read returns the symbol's value, given the tensor that a run has for its input.
func (s Symbol) Read(t *value.Tensor) int {
	switch {
	case !s.Element:
		return t.Dims[s.Index]
	case s.Index >= t.Len():
		return 0 // the guard on the input's shape will fail
	}
	// A float is read as its bits, which is enough to guard that it has not changed.
	switch data := t.Bytes(); t.DType.Bits() {
	case 8:
		return int(int8(data[s.Index]))
	case 16:
		return int(abi.Elements[int16](data)[s.Index])
	case 32:
		return int(abi.Elements[int32](data)[s.Index])
	default:
		return int(abi.Elements[int64](data)[s.Index])
	}
}

// Input adds the input of the given index. sample gives the hints, and may lack a
// block. Each dimension is a symbol of its own, unless fixed gives its size.
func (g *Graph) Input(index int, sample *value.Tensor, fixed []int) *Tensor {
	shape := make([]dim.Expr, len(sample.Dims))
	for axis, size := range sample.Dims {
		if axis < len(fixed) && fixed[axis] >= 0 {
			shape[axis] = dim.Const(fixed[axis])
			continue
		}
		shape[axis] = g.InputSize(index, axis, size)
	}
	return g.InputOfShape(index, sample, shape)
}

// InputSize returns a new symbol for a dimension of an input.
func (g *Graph) InputSize(index, axis, hint int) dim.Expr {
	size := g.Dims.Size(hint)
	g.Symbols = append(g.Symbols, Symbol{Input: index, Index: axis, Expr: size})
	return size
}

// InputOfShape is Input for a caller that has made the symbols.
func (g *Graph) InputOfShape(index int, sample *value.Tensor, shape []dim.Expr) *Tensor {
	return g.keep(g.newValue(Tensor{Op: &Input{Index: index, sample: sample}, DType: sample.DType, Shape: shape}))
}

// inputElements returns a symbol for each element of an input, or nil if it is not
// one whose elements the host reads.
func (v *Tensor) inputElements() []dim.Expr {
	in := v.Op.(*Input)
	if in.sample.Block == nil || v.DType.Bits() < 8 || in.sample.Len() > maxElements {
		return nil
	}
	dim.Statics(v.Shape)
	if in.elements != nil {
		return in.elements
	}
	in.elements = []dim.Expr{}
	for i := range in.sample.Len() {
		s := Symbol{Input: in.Index, Index: i, Element: true}
		s.Expr = v.Graph.Dims.Integer(s.Read(in.sample))
		v.Graph.Symbols, in.elements = append(v.Graph.Symbols, s), append(in.elements, s.Expr)
	}
	return in.elements
}

// inputNumbers is inputElements with floats in the form in which they are followed.
func (v *Tensor) inputNumbers() []dim.Expr {
	elements := slices.Clone(v.inputElements())
	if v.DType == abi.Float32 {
		for i, bits := range elements {
			elements[i] = widenFloat32.Call(bits, bits)
		}
	}
	return elements
}

// Specialize returns an input as a constant, and guards that its elements stay as
// they are. It returns nil for any other value, and for an input that is too large.
func (v *Tensor) Specialize() *Tensor {
	in, ok := v.Op.(*Input)
	if !ok || v.inputElements() == nil {
		return nil
	}
	dim.Statics(in.elements)
	c := NewConstant(v.DType, in.sample.Dims...)
	copy(c.data, in.sample.Bytes())
	return v.Graph.Constant(c)
}
