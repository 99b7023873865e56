package passes

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// pickEarly computes only the rows that a Slice or a Gather goes on to pick. A classifier reads
// one token of its last layer, and a decoder one of each prompt, so most of that layer is spared.
func pickEarly(v *ir.Tensor) *ir.Tensor {
	p := picking{pick: v, readers: map[rowsOf]int{}, picked: map[rowsOf]*ir.Tensor{}}
	switch op := v.Op.(type) {
	case ir.Slice:
		if p.axis = op.Axis; v.Shape[op.Axis] != dim.One {
			return nil
		}
	case abi.Gather:
		if p.axis = op.Axis; v.Inputs[1].Rank() != 1 {
			return nil
		}
	default:
		return nil
	}
	source := rowsOf{v.Inputs[0], p.axis}
	p.read(source)
	if p.products == 0 || p.gathers() && (!p.repaysCopies() || source.size().Less(p.count())) || !p.holds() {
		return nil
	}
	return p.rows(source)
}

// rowsOf is a tensor, and the axis along which its rows are picked.
type rowsOf struct {
	*ir.Tensor
	axis int
}

func (r rowsOf) size() dim.Expr { return r.Shape[r.axis] }

// picking moves one pick towards the inputs, past every node that has no other use.
type picking struct {
	match
	pick *ir.Tensor
	axis int
	// readers counts the uses of a tensor that need only the picked rows.
	readers map[rowsOf]int
	picked  map[rowsOf]*ir.Tensor
	// products is the multiply-adds of the nodes that it moves past, for the inputs at hand.
	products float64
}

func (p *picking) count() dim.Expr { return p.pick.Shape[p.axis] }
func (p *picking) gathers() bool   { return is[abi.Gather](p.pick) }

// read notes a use of only the picked rows. After the last use, the same goes for the inputs.
func (p *picking) read(r rowsOf) {
	if p.readers[r]++; !p.passes(r) {
		return
	}
	if is[abi.MatMul](r.Tensor) || is[abi.BlockMatMul](r.Tensor) {
		p.products += float64(r.Len().Hint()) * float64(r.Inputs[0].Dim(-1).Hint())
	}
	for i, axis := range inputAxes(r) {
		if axis != whole {
			in := rowsOf{r.Inputs[i], axis}
			p.assume([]dim.Expr{in.size()}, []dim.Expr{r.size()})
			p.read(in)
		}
	}
}

// passes reports whether r's own node can compute the picked rows alone. A Gather stops at
// attention, since it would need all of a mask that is only a broadcast.
func (p *picking) passes(r rowsOf) bool {
	axes := inputAxes(r)
	if is[ir.Expand](r.Tensor) && slices.Equal(axes, []int{whole}) {
		return true
	}
	if p.gathers() && is[abi.Attention](r.Tensor) {
		return false
	}
	return axes != nil && p.readers[r] >= r.Uses()
}

// repaysCopies reports whether a Gather copies so little where it stops that it can do no harm, even if
// it picks every row. It must copy something, or nothing would refuse a bad index.
func (p *picking) repaysCopies() bool {
	const productsPerCopy = 256
	copied := 0.0
	for r := range p.readers {
		if !p.passes(r) {
			copied += float64(r.Len().Hint())
		}
	}
	return copied > 0 && p.products >= productsPerCopy*copied
}

// rows returns the picked rows of a tensor.
func (p *picking) rows(r rowsOf) *ir.Tensor {
	if p.picked[r] == nil {
		p.picked[r] = p.build(r)
	}
	return p.picked[r]
}

func (p *picking) build(r rowsOf) *ir.Tensor {
	g := r.Graph
	if !p.passes(r) {
		g.Origin = p.pick.Origin
		if slice, ok := p.pick.Op.(ir.Slice); ok {
			return r.Slice(r.axis, slice.Start, dim.One, 1)
		}
		return r.Gather(r.axis, p.pick.Inputs[1])
	}
	narrow := *r.Tensor
	narrow.Shape, narrow.Inputs = ir.With(r.Shape, r.axis, p.count()), slices.Clone(r.Inputs)
	for i, axis := range inputAxes(r) {
		if axis != whole {
			narrow.Inputs[i] = p.rows(rowsOf{r.Inputs[i], axis})
		}
	}
	g.Origin = r.Origin
	return g.Add(narrow)
}

// whole stands for the axis of an input of which every row of the result reads the same.
const whole = -1

// inputAxes returns the axis on which each input has a row for each row of r, or nil if a row
// depends on others. Arithmetic on integers is left out, since any of its rows may be an error.
func inputAxes(r rowsOf) []int {
	last := r.Rank() - 1
	switch op := r.Op.(type) {
	case abi.Unary, abi.Binary, abi.Cast:
		if r.DType.IsFloat() {
			return slices.Repeat([]int{r.axis}, len(r.Inputs))
		}
	case abi.Normalize:
		if r.axis < last {
			return []int{r.axis}
		}
	case abi.MatMul, abi.BlockMatMul:
		if r.axis < last && r.Inputs[1].Rank() == 2 {
			return []int{r.axis, whole, whole, whole}[:len(r.Inputs)]
		}
	case abi.Attention:
		if r.axis == 1 {
			return []int{1, whole, whole, 2}[:len(r.Inputs)]
		}
	case ir.Transpose:
		return []int{op.Perm[r.axis]}
	case ir.Slice:
		if r.axis != op.Axis {
			return []int{r.axis}
		}
	case ir.Expand:
		in := r.Inputs[0]
		if axis := r.axis - r.Rank() + in.Rank(); axis < 0 || in.Shape[axis] == dim.One {
			return []int{whole}
		} else if dim.Alike(in.Shape[axis:axis+1], r.Shape[r.axis:r.axis+1]) {
			return []int{axis}
		}
	case ir.Reshape:
		for axis, in := 0, r.Inputs[0]; axis < in.Rank(); axis++ {
			if in.Shape[axis] == r.size() && dim.Product(in.Shape[:axis]) == dim.Product(r.Shape[:r.axis]) {
				return []int{axis}
			}
		}
	}
	return nil
}
