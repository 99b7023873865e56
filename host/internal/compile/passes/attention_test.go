package passes_test

import (
	"math"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/passes"
)

const heads, width = 4, 3

// inHeads returns an input [batch, length, count, width] with its heads before its rows.
func (b *builder) inHeads(count int) *ir.Tensor {
	return b.input(batch, length, count, width).Transpose(0, 2, 1, 3)
}

// coins returns random conditions. Some rows of them are false throughout.
func (b *builder) coins() *ir.Tensor {
	x := b.input(batch, 1, length, length)
	return x.Less(x.Like(-0.5))
}

func (b *builder) padding() *ir.Tensor { return b.input(batch, 1, 1, length) }

func attend(q, k, v *ir.Tensor, weigh func(scores *ir.Tensor) *ir.Tensor) *ir.Tensor {
	return weigh(q.MatMul(k.MoveAxis(-1, -2)).Times(0.3)).MatMul(v)
}

// weighing is attention whose weights come of the scores as given.
func weighing(steps string, weigh func(b *builder, scores *ir.Tensor) *ir.Tensor) pattern {
	return pattern{steps, func(b *builder) *ir.Tensor {
		y := attend(b.inHeads(heads), b.inHeads(heads), b.inHeads(heads), func(s *ir.Tensor) *ir.Tensor { return weigh(b, s) })
		return y.Transpose(0, 2, 1, 3)
	}}
}

func masking(steps string, mask func(b *builder, scores *ir.Tensor) *ir.Tensor) pattern {
	return weighing(steps, func(b *builder, s *ir.Tensor) *ir.Tensor { return mask(b, s).Softmax(-1) })
}

func filling(steps string, fill float64) pattern {
	return masking(steps, func(b *builder, s *ir.Tensor) *ir.Tensor { return b.coins().Select(s, s.Like(fill)) })
}

func TestAttentionMasks(t *testing.T) {
	const unfused = " Softmax MatMul Copy"
	checkPatterns(t, map[string]pattern{
		"none":  masking("Attention", func(_ *builder, s *ir.Tensor) *ir.Tensor { return s }),
		"added": masking("Attention", func(b *builder, s *ir.Tensor) *ir.Tensor { return b.padding().Add(s) }),
		"a bias and a mask": masking("add Attention", func(b *builder, s *ir.Tensor) *ir.Tensor {
			return s.Add(b.input(1, heads, length, length)).Add(b.padding())
		}),
		"filled with the lowest": filling("less Select Attention", -math.MaxFloat32),
		"filled with −∞":         filling("less Select Attention", math.Inf(-1)),
		"filled with −1e9":       filling("less Select Attention", -1e9),
		"filled with −10":        filling("MatMul+mul less Select"+unfused, -10),
		"filled where true": masking("less Select Attention", func(b *builder, s *ir.Tensor) *ir.Tensor {
			return b.coins().Select(s.Like(-math.MaxFloat32), s.Add(b.padding()))
		}),
		"filled and then added to": masking("less Select add Attention", func(b *builder, s *ir.Tensor) *ir.Tensor {
			return b.coins().Select(s, s.Like(-math.MaxFloat32)).Add(b.padding())
		}),
		"−1e9 and then added to": masking("MatMul+mul less Select mul add"+unfused, func(b *builder, s *ir.Tensor) *ir.Tensor {
			return b.coins().Select(s, s.Like(-1e9)).Add(b.padding().Times(1000))
		}),
		"multiplied":   masking("MatMul+mul+mul"+unfused, func(b *builder, s *ir.Tensor) *ir.Tensor { return s.Mul(b.padding()) }),
		"another axis": weighing("MatMul+mul Copy"+unfused, func(_ *builder, s *ir.Tensor) *ir.Tensor { return s.Softmax(-2) }),
		"zeros for NaN": weighing("less Select Attention", func(b *builder, s *ir.Tensor) *ir.Tensor {
			w := s.Add(b.coins().Select(s.Like(0), s.Like(math.Inf(-1)))).Softmax(-1)
			return w.Equal(w).Unary(abi.Not).Select(w.Like(0), w)
		}),
	})
}

func TestAttentionHeads(t *testing.T) {
	softmax := func(s *ir.Tensor) *ir.Tensor { return s.Softmax(-1) }
	// Each of two heads comes twice: 0, 0, 1, 1 with the axis 2, and 0, 1, 0, 1 with the axis 1.
	repeating := func(steps string, axis int) pattern {
		return pattern{steps, func(b *builder) *ir.Tensor {
			repeated := func() *ir.Tensor {
				x := b.inHeads(heads / 2)
				twice := x.Unsqueeze(axis)
				return twice.Expand(ir.With(twice.Shape, axis, dim.Const(2))...).Reshape(ir.With(x.Shape, 1, dim.Const(heads))...)
			}
			return attend(b.inHeads(heads), repeated(), repeated(), softmax).Transpose(0, 2, 1, 3)
		}}
	}
	checkPatterns(t, map[string]pattern{
		"none": {"Attention", func(b *builder) *ir.Tensor {
			x := b.input(length, width).Unsqueeze(0)
			return attend(x, x, x, softmax)
		}},
		"in groups": repeating("Attention", 2),
		"in turns":  repeating("Copy Copy Attention", 1),
		"merged with the batch": {"Attention", func(b *builder) *ir.Tensor {
			x := b.inHeads(heads)
			merged := x.Reshape(x.Dim(0).Times(heads), x.Dim(2), x.Dim(3))
			y := attend(merged, merged, merged, func(s *ir.Tensor) *ir.Tensor {
				return s.Reshape(ir.With(x.Shape, 3, x.Dim(2))...).Add(b.padding()).Reshape(s.Shape...).Softmax(-1)
			})
			return y.Reshape(x.Shape...).Transpose(0, 2, 1, 3)
		}},
	})
}

func TestUnfusedAttentionKeepsItsAnswer(t *testing.T) {
	build := filling("", -math.MaxFloat32).build
	whole := compile(t, build, passes.Optimize)
	apart := compile(t, build, func(g *ir.Graph) {
		passes.Optimize(g)
		passes.Unfuse(g, func(_ *ir.JobTag, node *abi.Node) string {
			switch node.Primitive.(type) {
			case abi.Attention, abi.Softmax:
				return "it is fused"
			}
			return ""
		})
	})
	for _, step := range apart.steps() {
		if step == "Attention" || step == "Softmax" {
			t.Errorf("%s was left", step)
		}
	}
	expectClose(t, apart.run(t, sizes[1]), whole.run(t, sizes[1]))
}

func TestUnfusedAppendKeepsItsAnswer(t *testing.T) {
	build := func(b *builder) *ir.Tensor {
		old := b.input(3, 2, length, 4)
		return old.Append(b.input(3, 2, 2, 4), b.Ints(5, 0, 2), old.Dim(2).Plus(2))
	}
	apart := compile(t, build, func(g *ir.Graph) {
		passes.Unfuse(g, func(_ *ir.JobTag, node *abi.Node) string {
			if node.Primitive == (abi.Append{}) {
				return "it is unknown"
			}
			return ""
		})
	})
	if slices.Contains(apart.steps(), "Append") {
		t.Error("Append was left")
	}
	expectClose(t, apart.run(t, sizes[1]), compile(t, build, passes.Optimize).run(t, sizes[1]))
}
