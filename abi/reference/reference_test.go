package reference

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
)

func vector[T abi.Scalar](dtype abi.DType, elements ...T) abi.View {
	return abi.View{DType: dtype, Data: abi.Bytes(elements), Layout: abi.Dense(len(elements))}
}

func garbage(dtype abi.DType, dims ...int) abi.View {
	layout := abi.Dense(dims...)
	return abi.View{DType: dtype, Data: bytes.Repeat([]byte{0xa5}, dtype.Size(layout.Len())), Layout: layout}
}

func callOf(p abi.Primitive, out abi.View, inputs ...abi.View) *abi.Call {
	return &abi.Call{Node: &abi.Node{Primitive: p}, Inputs: inputs, Outputs: []abi.View{out}}
}

// result runs a call, and returns its output's buffer.
func result[T abi.Scalar](tb testing.TB, call *abi.Call, epilogue ...abi.Step) []T {
	tb.Helper()
	call.Node.Epilogue = epilogue
	if err := Run(call); err != nil {
		tb.Fatal(err)
	}
	return abi.Elements[T](call.Outputs[0].Data)
}

func converted[T abi.Scalar](t *testing.T, x abi.View, to abi.DType) []T {
	t.Helper()
	return result[T](t, callOf(abi.Cast{}, garbage(to, x.Dims...), x))
}

// same compares as text, so that NaN equals NaN and 0 differs from −0.
func same[T any](t *testing.T, got []T, want ...T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFloatsRoundOnceAndIntegersWrapAtEveryStep(t *testing.T) {
	add, subtract := abi.Binary{Func: abi.Add}, abi.Step{Func: abi.Sub, Input: 1}
	call := callOf(add, garbage(abi.Float32, 1), vector[float32](abi.Float32, 1), vector[float32](abi.Float32, 1<<30))
	same(t, result[float32](t, call, subtract), 1)

	call = callOf(add, garbage(abi.Int8, 1), vector[int8](abi.Int8, 100), vector[int8](abi.Int8, 50))
	same(t, result[int8](t, call, abi.Step{Func: abi.Div, Input: 1}), -106/50)
}

func TestIntegerCorners(t *testing.T) {
	of := func(f abi.Func, a, b []int64) []int64 {
		return result[int64](t, callOf(abi.Binary{Func: f}, garbage(abi.Int64, len(a)), vector(abi.Int64, a...), vector(abi.Int64, b...)))
	}
	same(t, of(abi.Div, []int64{math.MinInt64}, []int64{-1}), math.MinInt64)
	same(t, of(abi.Pow, []int64{2, 1, -1, -1, 0}, []int64{-1, -5, -5, -4, 0}), 0, 1, -1, 1, 1)
}

func TestFloatToIntegerTruncatesAndWraps(t *testing.T) {
	x := vector(abi.Float64, 2.9, -2.9, 300, 0x1p63, 0x1p64+4096, -0x1p64-4096, math.NaN(), math.Inf(1))
	same(t, converted[int64](t, x, abi.Int64), 2, -2, 300, math.MinInt64, 4096, -4096, 0, 0)
	same(t, converted[uint8](t, x, abi.Uint8), 2, 254, 44, 0, 0, 0, 0, 0)
}

// Each value is 1 above a tie, and would fall on the tie by way of a float64.
func TestLargeIntegersRoundOnce(t *testing.T) {
	same(t, converted[float32](t, vector[int64](abi.Int64, 1<<60+1<<36+1), abi.Float32), 0x1p60+0x1p37)
	same(t, converted[float32](t, vector[uint64](abi.Uint64, 1<<63+1<<39+1), abi.Float32), 0x1p63+0x1p40)
	same(t, converted[uint16](t, vector[int64](abi.Int64, -(1<<60+1<<52+1), math.MinInt64), abi.BFloat16), 0xdd81, 0xdf00)
}

func TestOutputMayBeAnInput(t *testing.T) {
	const width = 7
	n := width * blockSize
	x, want := make([]int32, n), make([]int32, n)
	for i := range x {
		x[i], want[i] = int32(i), int32((i+i%width)*i)
	}
	view := abi.View{DType: abi.Int32, Data: abi.Bytes(x), Layout: abi.Dense(blockSize, width)}
	row := vector[int32](abi.Int32, 0, 1, 2, 3, 4, 5, 6)
	row.Layout = abi.Layout{Dims: view.Dims, Strides: []int{0, 1}}
	same(t, result[int32](t, callOf(abi.Binary{Func: abi.Add}, view, view, row, view), abi.Step{Func: abi.Mul, Input: 2}), want...)
}

func TestCopyLeavesPackedNeighboursAlone(t *testing.T) {
	in, out := vector[uint8](abi.Uint4, 0x21), garbage(abi.Uint4, 6)
	in.Layout, out.Layout = abi.Dense(2), abi.Layout{Offset: 1, Dims: []int{2}, Strides: []int{3}}
	same(t, result[uint8](t, callOf(abi.Copy{}, out, in)), 0x15, 0xa5, 0xa2)
}

func TestFoldingNothing(t *testing.T) {
	for f, want := range map[abi.Func]struct {
		float    float32
		signed   int8
		unsigned uint64
	}{
		abi.Add:  {0, 0, 0},
		abi.Mul:  {1, 1, 1},
		abi.Min:  {float32(math.Inf(1)), 127, math.MaxUint64},
		abi.Max:  {float32(math.Inf(-1)), -128, 0},
		abi.Mean: {float32(math.NaN()), 0, 0},
	} {
		call := func(dtype abi.DType) *abi.Call {
			return callOf(abi.Reduce{Func: f}, garbage(dtype, 1), garbage(dtype, 0))
		}
		same(t, result[float32](t, call(abi.Float32)), want.float)
		same(t, result[int8](t, call(abi.Int8)), want.signed)
		same(t, result[uint64](t, call(abi.Uint64)), want.unsigned)
	}
	same(t, result[uint8](t, callOf(abi.Reduce{Func: abi.Min}, garbage(abi.Bool, 1), garbage(abi.Bool, 0))), 1)
}

func TestEmptyOperands(t *testing.T) {
	f := func(dims ...int) abi.View { return garbage(abi.Float32, dims...) }
	same(t, result[float32](t, callOf(abi.Softmax{}, f(2, 0), f(2, 0))))
	same(t, result[float32](t, callOf(abi.Attention{}, f(1, 1, 1, 2), f(1, 1, 1, 3), f(1, 0, 1, 3), f(1, 0, 1, 2))), 0, 0)
	conv := callOf(abi.Conv{Strides: []int{1}, Dilations: []int{1}, Groups: 1}, f(1, 2, 1), f(1, 0, 3), f(1, 3, 1))
	conv.Params = []int{1, 1}
	same(t, result[float32](t, conv), 0, 0)
}

func TestAttentionWithEveryKeyMasked(t *testing.T) {
	one, mask := vector(abi.Float64, 1.0), vector(abi.Float64, math.Inf(-1))
	one.Layout, mask.Layout = abi.Dense(1, 1, 1, 1), abi.Dense(1, 1, 1, 1)
	for zeroNaN, want := range map[bool]float64{false: math.NaN(), true: 0} {
		p := abi.Attention{Scale: 1, Masked: true, ZeroNaN: zeroNaN}
		same(t, result[float64](t, callOf(p, garbage(abi.Float64, 1, 1, 1, 1), one, one, one, mask)), want)
	}
}

func TestRunErrors(t *testing.T) {
	out, index := garbage(abi.Int64, 1), func(i int64) abi.View { return vector(abi.Int64, i) }
	for want, call := range map[string]*abi.Call{
		"index 3 is out of range: axis 0 takes -3 to 2":  callOf(abi.Gather{}, out, garbage(abi.Int64, 3), index(3)),
		"index -4 is out of range: axis 0 takes -3 to 2": callOf(abi.GatherElements{}, out, garbage(abi.Int64, 3), index(-4)),
		"index 0 is out of range: axis 0 is empty":       callOf(abi.Gather{}, out, garbage(abi.Int64, 0), index(0)),
		"div of int64: division by zero":                 callOf(abi.Binary{Func: abi.Div}, out, index(1), index(0)),
		"mod of int64: division by zero":                 callOf(abi.Binary{Func: abi.Mod}, out, index(1), index(0)),
		"rem of int64: division by zero":                 callOf(abi.Binary{Func: abi.Rem}, out, index(1), index(0)),
		"sqrt is not defined for int64":                  callOf(abi.Unary{Func: abi.Sqrt}, out, index(1)),
	} {
		same(t, []string{fmt.Sprint(Run(call))}, want)
	}
}

func BenchmarkTwentyMillionElements(b *testing.B) {
	const rows, columns = 5000, 4000
	half, single := garbage(abi.Float16, rows, columns), garbage(abi.Float32, rows, columns)
	transposed := garbage(abi.Float32, rows, columns)
	transposed.Strides = []int{1, rows}
	for name, call := range map[string]*abi.Call{
		"widen":     callOf(abi.Cast{}, single, half),
		"narrow":    callOf(abi.Cast{}, half, single),
		"transpose": callOf(abi.Copy{}, single, transposed),
		"add":       callOf(abi.Binary{Func: abi.Add}, single, single, single),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				result[uint8](b, call)
			}
		})
	}
}
