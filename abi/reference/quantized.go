package reference

import (
	"fmt"
	"math"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	define(findBounds, func(abi.Bounds) signature {
		return signature{inputs: alike(1), output: shared, accepts: abi.DType.IsFloat}
	})
	define(quantize, func(abi.Quantize) signature {
		narrow := func(dtype abi.DType) bool { return dtype.IsInteger() && dtype.Bits() <= 16 }
		return signature{inputs: []abi.DType{abi.Float32, abi.Float32, shared}, output: shared, accepts: narrow}
	})
	define(dequantize, func(abi.Dequantize) signature {
		return signature{inputs: []abi.DType{free, shared, free}, output: shared, accepts: abi.DType.IsFloat}
	})
	exact := signature{
		inputs: []abi.DType{free, free, free, free}, output: shared,
		accepts: func(dtype abi.DType) bool { return dtype == abi.Int32 || dtype == abi.Float32 },
	}
	define(integerMatMul, func(abi.IntegerMatMul) signature { return exact })
	define(integerConv, func(abi.IntegerConv) signature { return exact })
	define(blockMatMul, func(abi.BlockMatMul) signature {
		return signature{inputs: []abi.DType{shared, free, shared, free}, output: shared, accepts: abi.DType.IsFloat}
	})
}

func findBounds(_ abi.Bounds, call *abi.Call) error {
	var low, high float64
	for start, n := range blocks(call.Inputs[0].Len()) {
		for _, x := range load[float64](call.Inputs[0], start, n) {
			if x < low {
				low = x
			} else if x > high {
				high = x
			}
		}
	}
	store(call.Outputs[0], 0, []float64{low, high})
	return nil
}

func quantize(_ abi.Quantize, call *abi.Call) error {
	out := call.Outputs[0]
	low, high := 0.0, exp2(out.DType.Bits())-1
	if out.DType.IsSigned() {
		low, high = -(high+1)/2, (high-1)/2
	}
	for start, n := range blocks(out.Len()) {
		y, scale, zero := loadAs[float64](call.Inputs[0], start, n), loadAs[float64](call.Inputs[1], start, n), loadAs[float64](call.Inputs[2], start, n)
		for i, x := range y {
			y[i] = min(max(math.RoundToEven(float64(float32(x/scale[i])))+zero[i], low), high)
			if math.IsNaN(y[i]) {
				y[i] = low
			}
		}
		store(out, start, y)
	}
	return nil
}

func dequantize(p abi.Dequantize, call *abi.Call) error {
	for start, y := range dequantized(p, call.Inputs[0], call.Inputs[1], call.Inputs[2]) {
		if err := finish(call, start, y); err != nil {
			return err
		}
	}
	return nil
}

// dequantized yields what codes stand for, a piece at a time, with the number of each
// piece's first element.
func dequantized(p abi.Dequantize, codes, scale, zero abi.View) func(yield func(int, []float64) bool) {
	return func(yield func(int, []float64) bool) {
		// Without blocks, the whole tensor is one row that meets one row of scales.
		outer, size, inner, block := 1, 1, codes.Len(), 1
		if p.Block > 0 {
			outer, size, inner = split(codes.Dims, p.Axis, p.Axis)
			block = p.Block
		}
		for row := range outer * size {
			scaleRow := row/size*((size-1)/block+1) + row%size/block
			for at, n := range blocks(inner) {
				y := loadAs[float64](codes, row*inner+at, n)
				scales, zeros := loadAs[float64](scale, scaleRow*inner+at, n), loadAs[float64](zero, scaleRow*inner+at, n)
				for i := range y {
					y[i] = (y[i] - zeros[i]) * scales[i]
				}
				if !yield(row*inner+at, y) {
					return
				}
			}
		}
	}
}

func blockMatMul(p abi.BlockMatMul, call *abi.Call) error {
	if p.Block < 1 {
		return fmt.Errorf("BlockMatMul has blocks of %d", p.Block)
	}
	codes := call.Inputs[1]
	weights := make([]float64, codes.Len())
	for start, y := range dequantized(abi.Dequantize{Block: p.Block}, codes, call.Inputs[2], call.Inputs[3]) {
		copy(weights[start:], y)
	}
	return matMulBy(viewOver(abi.Float64, weights, codes.Dims), call)
}

func integerMatMul(_ abi.IntegerMatMul, call *abi.Call) error {
	a, b := call.Inputs[0].Dims, call.Inputs[1].Dims
	depth, cols := a[len(a)-1], b[len(b)-1]
	return exactly(call, abi.MatMul{},
		func(i int) int { return i / depth },
		func(i int) int { return i/(depth*cols)*cols + i%cols })
}

func integerConv(p abi.IntegerConv, call *abi.Call) error {
	filterSize := product(call.Inputs[1].Dims[1:])
	return exactly(call, abi.Conv(p), func(int) int { return 0 }, func(i int) int { return i / filterSize })
}

// exactly runs a plain product on a call's first two inputs, less their zero points.
// For each of them, zeroOf says which zero point an element has.
func exactly(call *abi.Call, p abi.Primitive, zeroOf ...func(element int) int) error {
	out := call.Outputs[0]
	sums := make([]int32, out.Len())
	plain := &abi.Call{Node: &abi.Node{Primitive: p}, Outputs: []abi.View{viewOver(abi.Int32, sums, out.Dims)}, Params: call.Params}
	for side, which := range zeroOf {
		x, zero := call.Inputs[side], call.Inputs[2+side]
		if !x.DType.IsInteger() || !zero.DType.IsInteger() {
			return fmt.Errorf("%s takes integers, not %s with a zero point of %s", abi.NameOf(call.Node.Primitive), x.DType, zero.DType)
		}
		centred, zeros := loadAs[int32](x, 0, x.Len()), loadAs[int32](zero, 0, zero.Len())
		for i := range centred {
			centred[i] -= zeros[which(i)]
		}
		plain.Inputs = append(plain.Inputs, viewOver(abi.Int32, centred, x.Dims))
	}
	if err := Run(plain); err != nil {
		return err
	}
	if out.DType.IsFloat() {
		return finish(call, 0, convertEach[float64](sums))
	}
	return finish(call, 0, convertEach[int64](sums))
}

// loadAs is [load] for a view of any family.
func loadAs[T int32 | float64](view abi.View, start, n int) []T {
	switch {
	case view.DType.IsFloat():
		return convertEach[T](load[float64](view, start, n))
	case view.DType.IsSigned():
		return convertEach[T](load[int64](view, start, n))
	}
	return convertEach[T](load[uint64](view, start, n))
}

func convertEach[To, From uint8 | int32 | float32 | number](values []From) []To {
	result := make([]To, len(values))
	for i, v := range values {
		result[i] = To(v)
	}
	return result
}

func viewOver[T abi.Scalar](dtype abi.DType, elements []T, dims []int) abi.View {
	return abi.View{DType: dtype, Data: abi.Bytes(elements), Layout: abi.Dense(dims...)}
}
