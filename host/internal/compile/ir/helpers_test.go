package ir_test

import (
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// free returns the input of a new graph. All its sizes are symbols, with the given hints.
func free(hints ...int) *ir.Tensor {
	return ir.New().Input(0, &value.Tensor{DType: abi.Float32, Dims: hints}, nil)
}

// counting returns a constant of 0, 1, 2… in a new graph.
func counting(dims ...int) *ir.Tensor {
	shape := dim.Consts(dims...)
	return ir.New().Iota(dim.Product(shape)).Reshape(shape...)
}

// at gives v's graph other sizes, which must keep its guards.
func at(t *testing.T, v *ir.Tensor, sizes ...int) dim.Values {
	t.Helper()
	values, ok := v.Graph.Dims.Evaluate(sizes)
	if !ok {
		t.Fatalf("the sizes %v break a guard", sizes)
	}
	return values
}

func expectConstant(t *testing.T, v *ir.Tensor, want ...int) {
	t.Helper()
	view, ok := v.ConstantView()
	if !ok {
		t.Fatalf("%s is not a constant", v.OpName())
	}
	if got := ir.ReadInts(view); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
