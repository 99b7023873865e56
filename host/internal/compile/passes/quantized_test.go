package passes

import (
	"math"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func TestWeightsStayNarrow(t *testing.T) {
	const size = 512
	input := func(g *ir.Graph, dtype abi.DType, dims ...int) *ir.Tensor {
		return g.Input(0, &value.Tensor{DType: dtype, Dims: dims}, append([]int{-1}, dims[1:]...))
	}
	constant := func(g *ir.Graph, dtype abi.DType, dims ...int) *ir.Tensor {
		return g.Constant(ir.NewConstant(dtype, dims...))
	}
	coded := func(codes *ir.Tensor, scaleDims ...int) ir.Quantized {
		return ir.Quantized{Codes: codes, Scale: constant(codes.Graph, abi.Float32, scaleDims...), Zero: codes.Like(1)}
	}
	nibbles := func(g *ir.Graph) *ir.Tensor {
		q := coded(constant(g, abi.Int4, size, size), size, size/32)
		q.Blocks = abi.Dequantize{Block: 32, Axis: 1}
		return q.Dequantize()
	}
	for name, c := range map[string]struct {
		build func(g *ir.Graph) *ir.Tensor
		want  []string
	}{
		"codes by codes": {func(g *ir.Graph) *ir.Tensor {
			return coded(input(g, abi.Uint8, 3, size)).Dequantize().MatMul(coded(constant(g, abi.Int8, size, size), size).Dequantize())
		}, []string{"IntegerMatMul"}},
		"scaled sums": {func(g *ir.Graph) *ir.Tensor {
			sums := ir.IntegerMatMul(coded(input(g, abi.Uint8, 3, size)), coded(constant(g, abi.Int8, size, size)), abi.Int32)
			return sums.Cast(abi.Float32).Times(2).Plus(1).Unary(abi.Gelu)
		}, []string{"IntegerMatMul"}},
		"convolution": {func(g *ir.Graph) *ir.Tensor {
			window := ir.Window{Kernel: []int{1}, Strides: []int{1}, Dilations: []int{1}, Pads: make([]dim.Expr, 2)}
			return coded(input(g, abi.Uint8, 1, 3, size)).Dequantize().Conv(coded(constant(g, abi.Int8, size, size, 1), size, 1, 1).Dequantize(), window, 1)
		}, []string{"IntegerConv"}},
		"floats by blocks": {func(g *ir.Graph) *ir.Tensor {
			return input(g, abi.Float32, 3, size).MatMul(nibbles(g).Transpose(1, 0))
		}, []string{"BlockMatMul"}},
		"rows of a table": {func(g *ir.Graph) *ir.Tensor {
			return nibbles(g).Gather(0, input(g, abi.Int64, 3))
		}, []string{"Gather", "Gather", "Dequantize"}},
		"float16": {func(g *ir.Graph) *ir.Tensor {
			y := constant(g, abi.Float16, size, size).Gather(0, input(g, abi.Int64, 3)).MatMul(constant(g, abi.Float16, size, size))
			return y.Mul(y.Times(math.Sqrt2 / 2).Unary(abi.Erf).Plus(1)).Times(0.5)
		}, []string{"Gather", "Cast", "MixedMatMul", "Cast"}},
		"a checkpoint's tied bfloat16 table": {func(g *ir.Graph) *ir.Tensor {
			table := constant(g, abi.BFloat16, size, size).Cast(abi.Float32)
			return table.Gather(0, input(g, abi.Int64, 3)).MatMul(table.Transpose(1, 0)).Plus(1)
		}, []string{"Gather", "Cast", "MixedMatMul"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := ir.New()
			if err := ir.Try(func() { g.Outputs = []*ir.Tensor{c.build(g)}; Optimize(g) }); err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, v := range g.Tensors {
				if p, ok := v.Op.(abi.Primitive); ok {
					got = append(got, abi.NameOf(p))
				}
				if !v.IsView() && v.DType == abi.Float32 && v.Len().Hint() >= size*size {
					t.Errorf("the weights have become %v", v)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got the primitives %v, want %v", got, c.want)
			}
		})
	}
}
