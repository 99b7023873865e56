package passes_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/passes"
)

func unfusePacked(g *ir.Graph) {
	passes.Unfuse(g, func(_ *ir.JobTag, node *abi.Node) string {
		switch node.Primitive.(type) {
		case abi.PackedAttention, abi.ReduceRows, abi.Rotate:
			return "it is unknown"
		}
		return ""
	})
}

// opaque hides the elements of a list from the compiler, as those of an input are hidden.
func (b *builder) opaque(list *ir.Tensor) *ir.Tensor {
	return list.Add(b.input(1).Times(0).Cast(abi.Int64))
}

// packedUses has each form of the packed primitives, applied to x [T, 24].
func packedUses() map[string]func(b *builder, x, offsets *ir.Tensor) *ir.Tensor {
	uses := map[string]func(b *builder, x, offsets *ir.Tensor) *ir.Tensor{}
	for _, f := range []abi.Func{abi.Add, abi.Mean, abi.Max} {
		uses[string(f)] = func(_ *builder, x, offsets *ir.Tensor) *ir.Tensor { return x.ReduceRows(f, offsets) }
	}
	for _, p := range []abi.PackedAttention{{}, {Causal: true}, {Window: 1}, {Window: math.MaxInt, Biased: true}} {
		p.Scale = 0.6
		uses[fmt.Sprintf("%+v", p)] = func(b *builder, x, offsets *ir.Tensor) *ir.Tensor {
			heads := x.Reshape(x.Dim(0), dim.Const(8), dim.Const(3))
			part := func(from, to int) *ir.Tensor { return heads.Range(1, dim.Const(from), dim.Const(to)) }
			var bias *ir.Tensor
			if p.Biased {
				bias = b.weights(4, 3)
			}
			return b.PackedAttention(p, part(0, 4), part(4, 6), part(6, 8), offsets, bias)
		}
	}
	return uses
}

func TestUnfusedPackedRowsKeepTheirAnswers(t *testing.T) {
	for name, use := range packedUses() {
		// The first row is one token of this value, the second is empty, and the third is the rest.
		for _, first := range []float64{1, math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat32} {
			t.Run(fmt.Sprint(name, " after ", first), func(t *testing.T) {
				build := func(b *builder) *ir.Tensor {
					rest := b.input(length, 24)
					x := b.Concat(0, rest.Like(first).Expand(dim.One, rest.Dim(1)), rest)
					return use(b, x, b.opaque(b.Literal(dim.Zero, dim.One, dim.One, x.Dim(0))))
				}
				whole, apart := compile(t, build, func(*ir.Graph) {}), compile(t, build, unfusePacked)
				if steps := apart.steps(); slices.Contains(steps, "PackedAttention") || slices.Contains(steps, "ReduceRows") {
					t.Errorf("got the steps %v", steps)
				}
				for _, free := range sizes {
					got, want := apart.run(t, free), whole.run(t, free)
					if first != 1 && strings.HasPrefix(name, "{") { // attention may spoil that token
						got, want = got[12:], want[12:]
					}
					expectClose(t, got, want)
				}
			})
		}
	}
}

func TestUnfusedPackedRowsRefuseBadOffsets(t *testing.T) {
	for name, use := range packedUses() {
		for _, offsets := range [][]int{{1, 2, 5}, {0, 6, 5}, {0, -1, 5}, {0, 2, 4}, {0, 2, 1 << 62}} {
			b := compile(t, func(b *builder) *ir.Tensor { return use(b, b.input(length, 24), b.opaque(b.Ints(offsets...))) }, unfusePacked)
			if _, err := b.try(t, sizes[0]); !errors.As(err, new(abi.DataError)) {
				t.Errorf("%s with the offsets %v: got %v", name, offsets, err)
			}
		}
	}
}

func TestAnUnfusedRotationKeepsItsAnswer(t *testing.T) {
	for _, p := range []abi.Rotate{{}, {Interleaved: true}} {
		build := func(b *builder) *ir.Tensor {
			angles := b.input(length, 3)
			return b.input(length, 2, 7).Rotate(p, angles.Unary(abi.Cos), angles.Unary(abi.Sin))
		}
		whole, apart := compile(t, build, func(*ir.Graph) {}), compile(t, build, unfusePacked)
		if steps := apart.steps(); slices.Contains(steps, "Rotate") {
			t.Errorf("got the steps %v", steps)
		}
		for _, free := range sizes {
			expectClose(t, apart.run(t, free), whole.run(t, free))
		}
	}
}
