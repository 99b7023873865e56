package rows

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// tracer follows one size that grows, the number of rows or the padded length, through a graph.
// It shows of each tensor that the elements which are foreign on no axis are those that the
// request would get alone, and stops with [ir.Fail] at a node for which it cannot.
type tracer struct {
	symbol dim.Expr
	// padding is set if the foreign elements all come last, so that the others keep their indices.
	padding bool
	// ofInputs is set if the inputs have the size, and not if a step chooses it.
	ofInputs bool
	// shown, if not nil, has the only floats that may drop padding. 0 times padding that is not
	// finite is NaN, and the caller must find that in an output.
	shown map[*ir.Tensor]bool

	traced    map[*ir.Tensor][]axis
	mentioned map[dim.Expr]bool
}

// axis is what is known of one axis of a tensor. It is zero for one that does not grow.
type axis struct {
	grows bool
	// outer and inner are the sizes that a reshape has merged with the part that grows.
	outer, inner dim.Expr
	// uniform is set if the tensor is the same all along the axis, so any split of it will do.
	uniform bool
	// fill is the value at every foreign index.
	fill fill
}

// plain is an axis that grows and has nothing merged with it.
var plain = axis{grows: true, outer: dim.One, inner: dim.One}

func (a axis) merged() bool { return a.grows && (a.outer != dim.One || a.inner != dim.One) }

func newTracer(symbol dim.Expr, padding, ofInputs bool) *tracer {
	return &tracer{symbol, padding, ofInputs, nil, map[*ir.Tensor][]axis{}, map[dim.Expr]bool{}}
}

func (t *tracer) mentions(e dim.Expr) bool {
	if _, known := t.mentioned[e]; !known {
		t.mentioned[e] = e.Mentions(t.symbol)
	}
	return t.mentioned[e]
}

// grownAxes returns the axes of an output that grow. They are cut by index, so nothing
// may be merged in front of the part that grows.
func (t *tracer) grownAxes(v *ir.Tensor) (grown []int) {
	for i, a := range t.trace(v) {
		if a.grows && a.outer != dim.One {
			ir.Fail("axis %d of an output, from %s, does not keep the requests' order", i, sourceOf(v))
		}
		if a.grows {
			grown = append(grown, i)
		}
	}
	return grown
}

// trace returns the axes of v, which the caller must not change.
func (t *tracer) trace(v *ir.Tensor) []axis {
	if axes, done := t.traced[v]; done {
		return axes
	}
	axes := t.derive(v)
	for i, a := range axes {
		if a.grows != t.mentions(v.Shape[i]) {
			t.failOnSize(v)
		}
	}
	t.traced[v] = axes
	return axes
}

func (t *tracer) derive(v *ir.Tensor) []axis {
	axes := make([]axis, v.Rank())
	if x, ok := v.Uniform(); ok {
		for i, size := range v.Shape {
			axes[i] = t.repeated(size, fill{x, true})
		}
		return axes
	}
	if elements := v.FromShapes(); elements != nil && !slices.ContainsFunc(elements, t.mentions) {
		return axes
	}
	inputs := lists.Map(v.Inputs, t.trace)
	if slices.ContainsFunc(v.Params, t.mentions) {
		t.failOnSize(v)
	}
	v.Graph.Dims.Label = v.Label
	switch v.Op.(type) {
	case *ir.Input:
		for i, size := range v.Shape {
			if size == t.symbol {
				axes[i] = plain
				axes[i].fill.known = t.padding
			}
		}
	case abi.Iota:
		if t.padding && t.mentions(v.Shape[0]) {
			axes[0] = plain
		}
	case ir.Reshape:
		t.reshape(v, inputs[0], axes)
	case ir.Expand:
		t.expand(v, inputs[0], axes)
	case ir.Slice:
		t.slice(v, inputs[0], axes)
	default:
		t.route(v, inputs, axes)
	}
	return axes
}

// repeated returns an axis along which nothing changes.
func (t *tracer) repeated(size dim.Expr, f fill) axis {
	if !t.mentions(size) {
		return axis{}
	}
	a := axis{grows: true, outer: dim.One, inner: size.Div(t.symbol), uniform: true, fill: f}
	if t.mentions(a.inner) {
		a.inner = dim.One
	}
	return a
}

// reshape finds each axis that grows again, in order, with as many elements before and after it.
func (t *tracer) reshape(v *ir.Tensor, from, axes []axis) {
	shape, next := v.Inputs[0].Shape, 0
	for i, a := range from {
		if !a.grows {
			continue
		}
		skipped := slices.IndexFunc(v.Shape[next:], t.mentions)
		if skipped < 0 {
			t.failOnMixing(v)
		}
		j := next + skipped
		outer := t.quotient(v, dim.Product(shape[:i]).Mul(a.outer), dim.Product(v.Shape[:j]))
		inner := t.quotient(v, dim.Product(shape[i+1:]).Mul(a.inner), dim.Product(v.Shape[j+1:]))
		axes[j], next = axis{true, outer, inner, a.uniform && outer == a.outer && inner == a.inner, a.fill}, j+1
	}
}

// quotient returns a/b, which must be whole and must not grow.
func (t *tracer) quotient(v *ir.Tensor, a, b dim.Expr) dim.Expr {
	q := a.Div(b)
	if t.mentions(q) { // it may still come to one number, which the guard below checks
		q = dim.Const(q.Hint())
	}
	if !q.Mul(b).Is(a) {
		t.failOnMixing(v)
	}
	return q
}

func (t *tracer) expand(v *ir.Tensor, from, axes []axis) {
	added := len(axes) - len(from)
	for i, size := range v.Shape {
		switch j := i - added; {
		case j >= 0 && from[j].grows:
			if axes[i] = from[j]; !v.Inputs[0].Shape[j].Is(size) {
				t.failOnMixing(v)
			}
		case j < 0 || !t.mentions(size) || v.Inputs[0].Shape[j].Is(dim.One):
			axes[i] = t.repeated(size, fill{})
		}
	}
}

func (t *tracer) slice(v *ir.Tensor, from, axes []axis) {
	copy(axes, from)
	op := v.Op.(ir.Slice)
	a, count := from[op.Axis], v.Shape[op.Axis]
	switch {
	case a.uniform:
		axes[op.Axis] = t.repeated(count, a.fill)
	case t.mentions(op.Start):
		t.failOnSize(v)
	case !a.grows && !t.mentions(count):
	case !t.padding || op.Step < 0 || a.merged():
		t.failOnMixing(v)
	case !t.mentions(count): // the first few, such as a class token
		axes[op.Axis] = axis{}
	default:
		axes[op.Axis] = plain
		if op.Step == 1 && op.Start.Add(count) == v.Inputs[0].Shape[op.Axis] {
			axes[op.Axis].fill = a.fill
		}
	}
}

// route is the rule for every operation but the views: an axis that grows either passes
// to the result index by index, or is padding that counts for nothing.
func (t *tracer) route(v *ir.Tensor, inputs [][]axis, axes []axis) {
	for i, from := range inputs {
		for j, a := range from {
			to, independent := routeOf(v, i, j)
			if a.grows && !independent {
				hidesNaN := t.shown != nil && v.DType.IsFloat() && !t.shown[v]
				if !t.padding || hidesNaN || !ignoresPadding(v, inputs, i, j) {
					t.failOnMixing(v)
				}
				a.uniform = false
			}
			if to >= 0 {
				axes[to] = t.meet(v, axes[to], a, t.mentions(v.Shape[to]))
			}
		}
	}
	step, isStep := v.Op.(ir.HostStep)
	for i := range axes {
		switch {
		case axes[i].grows:
			axes[i].fill = fillOf(v, inputs, i)
		case isStep && !t.ofInputs && v.Shape[i] == t.symbol: // this step is what pads
			axes[i] = plain
			axes[i].fill.known = step.IsMask
		}
	}
}

// meet adds what one more input says of an axis of the result.
func (t *tracer) meet(v *ir.Tensor, known, a axis, grows bool) axis {
	switch {
	case a.grows != grows:
		t.failOnSize(v)
	case !known.grows || known.uniform:
		return a
	case !a.uniform && (!a.outer.Is(known.outer) || !a.inner.Is(known.inner)):
		t.failOnMixing(v)
	}
	return known
}

func (t *tracer) failOnMixing(v *ir.Tensor) {
	if t.padding {
		ir.Fail("%s may read the padding", v.Label)
	}
	ir.Fail("%s may mix one row with another", v.Label)
}

func (t *tracer) failOnSize(v *ir.Tensor) {
	if t.padding {
		ir.Fail("%s depends on the padded length", v.Label)
	}
	ir.Fail("%s depends on the number of rows, or on a row's place", v.Label)
}
