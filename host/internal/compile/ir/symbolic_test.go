package ir_test

import (
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// shapeArithmetic is what exporters do to a shape of rank 2.
var shapeArithmetic = map[string]func(g *ir.Graph, s *ir.Tensor) *ir.Tensor{
	"gather and join": func(g *ir.Graph, s *ir.Tensor) *ir.Tensor {
		return g.Concat(0, s.Gather(0, g.Ints(-1, 0)), g.Ints(-1), s.Reduce(abi.Mul, 0), s.Reduce(abi.Max, 0))
	},
	"division towards zero": func(g *ir.Graph, s *ir.Tensor) *ir.Tensor {
		signed := s.Mul(g.Ints(1, -1))
		return g.Concat(0, signed.Div(s.Like(4)), signed.Binary(abi.Rem, s.Like(4)), signed.Binary(abi.Mod, s.Like(4)))
	},
	"expand's test for −1": func(g *ir.Graph, s *ir.Tensor) *ir.Tensor {
		wanted := g.Concat(0, s, g.Ints(-1))
		return wanted.Equal(s.Like(-1)).Select(s.Like(1), wanted)
	},
	"pads, reversed and transposed": func(g *ir.Graph, s *ir.Tensor) *ir.Tensor {
		two := dim.Const(2)
		return g.Concat(0, s, g.Ints(0, 1)).Reshape(two, two).Slice(0, dim.One, two, -1).Transpose(1, 0).Reshape(dim.Const(4))
	},
	"a scale factor": func(_ *ir.Graph, s *ir.Tensor) *ir.Tensor {
		return s.Cast(abi.Float32).Times(0.7).Unary(abi.Floor).Cast(abi.Int64)
	},
	"a scale factor in float64": func(_ *ir.Graph, s *ir.Tensor) *ir.Tensor {
		return s.Cast(abi.Float64).Times(0.7).Cast(abi.Int32).Cast(abi.Int64)
	},
	"the side of a square": func(_ *ir.Graph, s *ir.Tensor) *ir.Tensor {
		return s.Cast(abi.Float32).Unary(abi.Sqrt).Unary(abi.Ceil).Cast(abi.Int64)
	},
}

func TestFollowedShapesEqualComputedOnes(t *testing.T) {
	for name, compute := range shapeArithmetic {
		t.Run(name, func(t *testing.T) {
			x := free(2, 3)
			elements, ok := compute(x.Graph, x.Graph.Literal(x.Shape...)).Elements()
			if !ok {
				t.Fatal("it was not followed")
			}
			// 90 · 0.7 is 63 in float32, and just under it in float64.
			for _, sizes := range [][]int{{2, 3}, {1, 1}, {90, 49}, {1<<24 + 1, 10}} {
				g := ir.New()
				expectConstant(t, compute(g, g.Ints(sizes...)), at(t, x, sizes...).All(elements)...)
			}
		})
	}
}

func TestFixedSizesOfAShapeAreConstants(t *testing.T) {
	x := free(2)
	shape := x.Graph.Literal(x.Dim(0), dim.Const(64))
	expectConstant(t, shape.Gather(0, x.Graph.Ints(1)), 64)
	expectConstant(t, shape.Cast(abi.Float32).Unary(abi.Sqrt).Gather(0, x.Graph.Ints(1)), 8)
}

func TestAComparisonOfSizesIsGuarded(t *testing.T) {
	x := free(5)
	length := x.Graph.Literal(x.Shape...)
	expectConstant(t, length.Like(1).Less(length), 1)
	at(t, x, 2)
	if _, ok := x.Graph.Dims.Evaluate([]int{1}); ok {
		t.Error("1 < length was taken to hold for a length of 1")
	}
}

func TestWhatIsNotFollowed(t *testing.T) {
	x := free(1 << 31)
	shape := x.Graph.Literal(x.Shape...)
	for name, v := range map[string]*ir.Tensor{
		"data":                   x.Reduce(abi.Add, 0).Cast(abi.Int64),
		"an Int32 that wraps":    shape.Cast(abi.Int32),
		"a float":                shape.Cast(abi.Float32),
		"an inexact function":    shape.Cast(abi.Float32).Unary(abi.Log).Cast(abi.Int64),
		"a float beyond integer": shape.Cast(abi.Float32).Times(1e30).Cast(abi.Int64),
	} {
		if elements, ok := v.Elements(); ok {
			t.Errorf("%s was followed, as %v", name, elements)
		}
	}
}

func TestRewriteReplacesAndPrunes(t *testing.T) {
	x := free(3)
	g := x.Graph
	x.Unary(abi.Exp)
	g.Outputs = []*ir.Tensor{x.Unary(abi.Neg).Unary(abi.Abs).Unary(abi.Sqrt)}
	g.Rewrite(func(v *ir.Tensor) *ir.Tensor {
		if v.OpName() == "abs" {
			return v.Inputs[0].Inputs[0].Unary(abi.Abs)
		}
		return nil
	})
	var names []string
	for _, v := range g.Tensors {
		names = append(names, v.OpName())
	}
	if !slices.Equal(names, []string{"Input", "abs", "sqrt"}) || x.Uses() != 1 {
		t.Errorf("the input has %d uses in\n%v", x.Uses(), g)
	}
}
