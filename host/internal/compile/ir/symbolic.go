package ir

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Exporters compute shapes with ordinary operators: Shape, then Gather, Mul and
// Concat. This file follows such small integer tensors element by element, so that
// a Reshape knows its target as expressions, and none of that work reaches a run.

// maxElements bounds the tensors that are followed.
const maxElements = 64

// Literal adds an Int64 tensor of rank 1 whose elements are expressions.
func (g *Graph) Literal(elements ...dim.Expr) *Tensor {
	return g.Add(Tensor{Op: abi.Literal{}, Params: elements, DType: abi.Int64, Shape: dim.Consts(len(elements))})
}

// Elements returns the content of an integer tensor as expressions, if it follows
// from constants, shapes and the elements of small inputs.
func (v *Tensor) Elements() ([]dim.Expr, bool) {
	if view, ok := v.ConstantView(); ok {
		return dim.Consts(ReadInts(view)...), true
	}
	if v.DType.IsFloat() {
		return nil, false
	}
	return v.follow()
}

// FloatBits is Elements for any numbers, and gives each as the bits of a float64.
func (v *Tensor) FloatBits() ([]dim.Expr, bool) { return v.Cast(abi.Float64).follow() }

// follow looks for v's elements as far back as the inputs. A search that fails leaves
// no guard, since the device can always compute v instead.
func (v *Tensor) follow() (elements []dim.Expr, ok bool) {
	found := map[*Tensor][]dim.Expr{}
	var find func(*Tensor) []dim.Expr
	find = func(w *Tensor) []dim.Expr {
		elements, seen := found[w]
		if seen {
			return elements
		}
		if _, ok := w.Op.(*Input); ok && followed(w.DType) && !v.summarizes(w) {
			elements = w.inputNumbers()
		} else if elements = knownElements(w); elements == nil {
			// Deciding a comparison of data would make a variant for each outcome.
			elements = w.deriveElements(find, false)
		}
		found[w] = elements
		return elements
	}
	ok = v.Graph.Dims.Attempt(func() bool {
		elements = find(v)
		return elements != nil
	})
	return elements, ok
}

// summarizes reports whether v has a fixed size and an input has not, as with the sum
// of a mask. To follow that input would make a variant for each of its lengths.
func (v *Tensor) summarizes(input *Tensor) bool {
	_, fixed := v.Len().Constant()
	_, fixedInput := input.Len().Constant()
	return fixed && !fixedInput && input.Len().Hint() > 1
}

func followed(dtype abi.DType) bool {
	return dtype == abi.Int64 || dtype == abi.Int32 || dtype == abi.Bool || followedFloat(dtype)
}

// small reports whether v is of a kind that is followed.
func (v *Tensor) small() bool {
	count, ok := v.Len().Constant()
	return ok && count <= maxElements && followed(v.DType)
}

func knownElements(v *Tensor) []dim.Expr {
	if !v.small() {
		return nil
	}
	view, ok := v.ConstantView()
	switch {
	case !ok:
		return v.elements
	case v.DType.IsFloat():
		return dim.Consts(ReadInts(abi.View{DType: abi.Int64, Data: convert(view, abi.Float64), Layout: abi.Dense(view.Len())})...)
	}
	return dim.Consts(ReadInts(view)...)
}

// constantOf returns the constant that v comes to, given the elements that it has.
func (v *Tensor) constantOf(elements []int) *Tensor {
	c := v.Graph.Ints(elements...)
	if v.DType.IsFloat() {
		c = v.Graph.Constant(ConstantOf(abi.Float64, []int{len(elements)}, c.Op.(*Constant).data))
	}
	return c.Reshape(v.Shape...).Cast(v.DType)
}

// deriveElements works out v's elements from those of its inputs, or returns nil.
// If decide is set, it may settle comparisons with guards.
func (v *Tensor) deriveElements(elementsOf func(*Tensor) []dim.Expr, decide bool) (elements []dim.Expr) {
	if _, constant := v.Base().Op.(*Constant); constant || !followed(v.DType) {
		return nil
	}
	// What decides is looking only at tensors that are small whatever the inputs.
	// Otherwise a caller needs this one, and its size is worth a guard.
	if decide && !v.small() || v.Len().Hint() > maxElements {
		return nil
	}
	sources := v.Inputs
	if v.IsView() {
		sources = []*Tensor{v.Base()}
	}
	inputs := make([][]dim.Expr, len(sources))
	for i, in := range sources {
		if inputs[i] = elementsOf(in); inputs[i] == nil {
			return nil
		}
	}
	// An overflow is the device's to wrap.
	if Try(func() { elements = v.combine(inputs, decide) }) != nil {
		return nil
	}
	for _, e := range elements {
		if v.DType == abi.Int32 && (e.Less(dim.Const(math.MinInt32)) || dim.Const(math.MaxInt32).Less(e)) {
			return nil
		}
	}
	return elements
}

func (v *Tensor) combine(inputs [][]dim.Expr, decide bool) []dim.Expr {
	if v.IsView() {
		return v.pickElements(inputs[0])
	}
	switch op := v.Op.(type) {
	case abi.Literal:
		return v.Params
	case abi.Copy:
		return inputs[0]
	case Concat:
		return interleave(inputs, dim.Product(v.Shape[:op.Axis]).Static())
	case abi.Gather:
		if indices, ok := dim.Constants(inputs[1]); ok && v.Inputs[0].Rank() == 1 {
			return gatherElements(inputs[0], indices)
		}
	case abi.Reduce:
		if v.Len() == dim.One && v.DType.IsInteger() && len(inputs[0]) > 0 {
			return reduceElements(op.Func, v.DType, inputs[0])
		}
	case abi.Cast, abi.Unary, abi.Binary, abi.Compare, abi.Select:
		return v.combineEach(inputs, decide)
	}
	return nil
}

func reduceElements(f abi.Func, dtype abi.DType, elements []dim.Expr) []dim.Expr {
	total, ok := elements[0], slices.Contains([]abi.Func{abi.Add, abi.Mul, abi.Min, abi.Max}, f)
	if !ok {
		return nil
	}
	for _, e := range elements[1:] {
		total, _ = calculate(f, dtype, total, e)
	}
	return []dim.Expr{total}
}

func (v *Tensor) pickElements(base []dim.Expr) []dim.Expr {
	l, ok := v.Layout()
	if !ok {
		return nil
	}
	offsets := []int{l.Offset.Static()}
	for axis, size := range dim.Statics(l.Dims) {
		var next []int
		for _, offset := range offsets {
			for i := range size {
				next = append(next, offset+i*l.Strides[axis].Static())
			}
		}
		offsets = next
	}
	return gatherElements(base, offsets)
}

func gatherElements(elements []dim.Expr, indices []int) []dim.Expr {
	picked := make([]dim.Expr, len(indices))
	for i, index := range indices {
		if index < -len(elements) || index >= len(elements) {
			return nil // the device reports it
		}
		picked[i] = elements[(index+len(elements))%len(elements)]
	}
	return picked
}

// interleave joins pieces that each consist of the given number of rows.
func interleave(pieces [][]dim.Expr, rows int) []dim.Expr {
	joined := []dim.Expr{}
	for row := range rows {
		for _, piece := range pieces {
			width := len(piece) / rows
			joined = slices.Concat(joined, piece[row*width:(row+1)*width])
		}
	}
	return joined
}
