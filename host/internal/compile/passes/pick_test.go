package passes_test

import (
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/passes"
)

// lastLayer is a transformer's, over [batch, length, 8]. Its products are q, k, v, and three more.
func (b *builder) lastLayer(mask ...int) *ir.Tensor {
	x := b.input(batch, length, 8)
	linear := func(x *ir.Tensor, width int) *ir.Tensor {
		return x.MatMul(b.weights(x.Dim(-1).Static(), width)).Add(b.weights(width))
	}
	heads := func() *ir.Tensor { return linear(x, 8).Reshape(x.Dim(0), x.Dim(1), dim.Const(2), dim.Const(4)) }
	mixed := b.Attention(abi.Attention{Scale: 0.1}, heads(), heads(), heads(), b.input(mask...))
	x = linear(mixed.Reshape(x.Shape...), 8).Add(x).Normalize(-1, abi.Normalize{Epsilon: 1e-5})
	both := linear(x, 12)
	gate, up := both.Slice(2, dim.Zero, dim.Const(6), 1), both.Slice(2, dim.Const(6), dim.Const(6), 1)
	return linear(gate.Unary(abi.Silu).Mul(up), 8).Add(x)
}

// wideLayer has two products, which are large beside the rows of x.
func (b *builder) wideLayer(x *ir.Tensor) *ir.Tensor {
	return x.MatMul(b.weights(8, 512)).Unary(abi.Relu).MatMul(b.weights(512, 8)).Times(1.0 / 512)
}

func TestOnlyPickedRowsAreComputed(t *testing.T) {
	const all = 5 // the length that graphs are built for
	token := func(x *ir.Tensor, i dim.Expr) *ir.Tensor { return x.Slice(1, i, dim.One, 1) }
	first := func(x *ir.Tensor) *ir.Tensor { return token(x, dim.Zero) }
	last := func(x *ir.Tensor) *ir.Tensor { return token(x, x.Dim(1).Plus(-1)) }
	middle := func(x *ir.Tensor) *ir.Tensor {
		return x.Gather(1, x.Graph.Literal(x.Dim(1).Div(dim.Const(2))).Reshape(dim.One))
	}
	padding, square := []int{batch, 1, 1, length}, []int{batch, 1, length, length}
	spared, unspared := []int{1, 1, 1, 1, all, all}, slices.Repeat([]int{all}, 6)

	for name, c := range map[string]struct {
		build func(b *builder) *ir.Tensor
		// rows has those of each product, in rising order.
		rows []int
	}{
		"first token":                      {func(b *builder) *ir.Tensor { return first(b.lastLayer(padding...)) }, spared},
		"last token":                       {func(b *builder) *ir.Tensor { return last(b.lastLayer(square...)) }, spared},
		"gathered":                         {func(b *builder) *ir.Tensor { return middle(b.wideLayer(b.lastLayer(square...))) }, []int{1, 1, 1, 1, 1, all, all, all}},
		"gathered from products too small": {func(b *builder) *ir.Tensor { return middle(b.lastLayer(square...)) }, unspared},
		"gathered many times over": {func(b *builder) *ir.Tensor {
			x := b.wideLayer(b.lastLayer(padding...))
			return x.Gather(1, b.Iota(x.Dim(1).Times(2)).Binary(abi.Div, b.Scalar(abi.Int64, 2)))
		}, slices.Repeat([]int{all}, 8)},
		"two picks": {func(b *builder) *ir.Tensor {
			x := b.lastLayer(padding...)
			return first(x).Add(last(x))
		}, unspared},
		"mixed with the other rows": {func(b *builder) *ir.Tensor {
			x := b.lastLayer(padding...)
			return first(x.Sub(x.Reduce(abi.Mean, 1)))
		}, unspared},
		"a column": {func(b *builder) *ir.Tensor { return b.lastLayer(padding...).Slice(2, dim.One, dim.One, 1) }, unspared},
		"transposed": {func(b *builder) *ir.Tensor {
			return b.lastLayer(padding...).Transpose(1, 0, 2).Slice(0, dim.Zero, dim.One, 1)
		}, spared},
	} {
		t.Run(name, func(t *testing.T) {
			plain, optimized := compile(t, c.build, func(*ir.Graph) {}), compile(t, c.build, passes.Optimize)
			var rows []int
			for _, v := range optimized.Tensors {
				if v.Op == (abi.MatMul{}) {
					rows = append(rows, v.Dim(1).Hint())
				}
			}
			if slices.Sort(rows); !slices.Equal(rows, c.rows) {
				t.Errorf("the products have %v rows, want %v", rows, c.rows)
			}
			for _, free := range sizes {
				expectClose(t, optimized.run(t, free), plain.run(t, free))
			}
		})
	}
}

func TestABadIndexIntoEqualRowsIsStillAnError(t *testing.T) {
	b := compile(t, func(b *builder) *ir.Tensor {
		rows := b.input(length, 8).Dim(0)
		same := b.wideLayer(b.input(1, 8).Expand(rows, dim.Const(8)))
		return same.Gather(0, b.Literal(rows).Reshape(dim.One))
	}, passes.Optimize)
	if _, err := b.try(t, sizes[0]); err == nil {
		t.Error("an index past the last row was taken")
	}
}
