package ir_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func TestConstantsFold(t *testing.T) {
	x := counting(2, 3)
	swapped := x.Transpose(1, 0)
	expectConstant(t, x.Times(2).Plus(1), 1, 3, 5, 7, 9, 11)
	expectConstant(t, x.Add(x.Graph.Ints(10, 20, 30)), 10, 21, 32, 13, 24, 35)
	expectConstant(t, swapped.Reduce(abi.Add, 1), 3, 5, 7)
	expectConstant(t, swapped.Reshape(dim.Const(6)), 0, 3, 1, 4, 2, 5)
	expectConstant(t, x.Graph.Concat(1, swapped, swapped), 0, 3, 0, 3, 1, 4, 1, 4, 2, 5, 2, 5)
	expectConstant(t, x.Gather(1, x.Graph.Ints(-1, 0)), 2, 0, 5, 3)
	expectConstant(t, x.MatMul(swapped), 5, 14, 14, 50)
}

func TestFoldingDoesNotBlowUp(t *testing.T) {
	x := counting(1000)
	if _, ok := x.Unsqueeze(1).Add(x).ConstantView(); ok {
		t.Error("16 kB of constants were folded into 8 MB")
	}
}

func TestMisfitsAreErrors(t *testing.T) {
	for want, build := range map[string]func(x *ir.Tensor){
		"cannot reshape":      func(x *ir.Tensor) { x.Reshape(dim.Const(5)) },
		"do not broadcast":    func(x *ir.Tensor) { x.Add(x.Transpose(1, 0)) },
		"cannot multiply":     func(x *ir.Tensor) { x.MatMul(x) },
		"cannot join":         func(x *ir.Tensor) { x.Graph.Concat(0, x, x.Transpose(1, 0)) },
		"has no axis 2":       func(x *ir.Tensor) { x.Softmax(2) },
		"out of range":        func(x *ir.Tensor) { x.Gather(0, x.Graph.Ints(2)) },
		"expected one dtype":  func(x *ir.Tensor) { x.Add(x.Cast(abi.Int32)) },
		"divided by zero":     func(x *ir.Tensor) { x.Len().Div(dim.Zero) },
		"a fault in Tenon":    func(x *ir.Tensor) { _ = x.Shape[x.Rank()] },
		"not a permutation":   func(x *ir.Tensor) { x.Transpose(0, 0) },
		"cannot squeeze axis": func(x *ir.Tensor) { x.Squeeze(0) },
	} {
		err := ir.Try(func() { build(free(2, 3)) })
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
