package kernels

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// fused is the start of an epilogue, in the form that routines do in registers.
type fused struct {
	// bias is the same in every row. Either grid may have no Data.
	bias, addend simd.Grid
	clamp        simd.Clamp
	clamped      bool
}

// fuse removes as many steps as it can from the front of the epilogue.
func (e *epilogue) fuse(withAddend bool) fused {
	f := fused{clamp: simd.Clamp{Low: float32(math.Inf(-1)), High: float32(math.Inf(1))}}
	next := func(name abi.Func) bool { return len(e.steps) > 0 && e.steps[0].Func == name }
	pop := func() { e.steps, e.operands = e.steps[1:], e.operands[1:] }

	for ; next(abi.Add) && e.operands[0].Col == simd.Float && len(e.operands[0].outer) == 0; pop() {
		if z := e.operands[0].Grid; z.Row == 0 && !e.steps[0].varies && f.bias.Data == nil {
			f.bias = z
		} else if withAddend && f.addend.Data == nil {
			f.addend = z
		} else {
			return f
		}
	}
	bound := func(name abi.Func, limit *float32) {
		if !next(name) {
			return
		}
		z := &e.operands[0]
		value := *(*float32)(z.Data)
		if z.Row == 0 && (z.Col == 0 || e.cols == 1) && len(z.outer) == 0 && !math.IsNaN(float64(value)) {
			*limit, f.clamped = value, true
			pop()
		}
	}
	if next(abi.Relu) {
		f.clamp.Low, f.clamped = 0, true
		pop()
	} else {
		bound(abi.Max, &f.clamp.Low)
	}
	bound(abi.Min, &f.clamp.High)
	return f
}

// setOutput points a tile at its block of the result. Of the slices that make up a product's
// depth, the first starts from the bias, and the last adds the addend and clamps.
func (f *fused) setOutput(t *simd.Tile, result simd.Grid, b block, first, last bool) {
	t.C, t.Cols, t.Clamp, t.Clamped = result.From(b.row, b.col), b.cols, f.clamp, last && f.clamped
	if !first {
		t.Start = t.C
	} else if f.bias.Data != nil {
		t.Start = f.bias.From(0, b.col)
	}
	if last && f.addend.Data != nil {
		t.Addend = f.addend.From(b.row, b.col)
	}
}
