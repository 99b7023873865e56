package devicetest

import (
	"math"
	"math/rand/v2"

	"github.com/tenon-runtime/tenon/abi"
)

func products(dtype abi.DType, n int) []example {
	of := func(dims ...int) operand { return some(dtype, dims...) }
	q, k, v, y := of(n, 5, 4, 8), of(n, 19, 2, 8), of(n, 19, 2, 12), of(n, 5, 4, 12)
	mask := of(n, 4, 5, 19)
	return []example{
		use(abi.MatMul{}, of(n, 24), of(n, 24), weights(dtype, 24, 24, 24)),
		use(abi.MatMul{}, of(n, 7, 67), of(n, 7, 37), weights(dtype, 37, 37, 67)),
		use(abi.MatMul{}, of(n, 2, 5, 9), of(n, 2, 5, 6), weights(dtype, 6, n, 2, 6, 9)),
		use(abi.MatMul{}, of(n, 4), of(n, 0), of(0, 4)),
		use(abi.MixedMatMul{}, some(abi.Float32, n, 67), some(abi.Float32, n, 37), weights(dtype, 37, 37, 67)),
		use(abi.MixedMatMul{Round: true}, of(n, 67), of(n, 37), weights(dtype, 37, 37, 67)),
		use(abi.MixedMatMul{}, some(abi.Float32, n, 2, 5, 9), some(abi.Float32, n, 2, 5, 6), weights(dtype, 6, n, 2, 6, 9)),
		use(abi.Attention{Scale: 0.25}, q, q, of(n, 7, 4, 8), of(n, 7, 4, 8)),
		use(abi.Attention{Scale: 0.35, Masked: true}, y, q, k, v, mask),
		use(abi.Attention{Scale: 0.35, Masked: true, ZeroNaN: true}, y, q, k, v, mask.sprinkled(math.Inf(-1))),
		use(abi.Attention{Scale: 1}, y, q, of(n, 0, 2, 8), of(n, 0, 2, 12)),
	}
}

func windows(dtype abi.DType, n int) []example {
	of := func(dims ...int) operand { return some(dtype, dims...) }
	ones, twos, threes := []int{1, 1}, []int{2, 2}, []int{3, 3}
	image := of(n, 7, 6, 8)
	return []example{
		use(abi.Conv{Strides: ones, Dilations: ones, Groups: 1}, image, image, weights(dtype, 72, 8, 8, 3, 3)).with(1, 1, 1, 1),
		use(abi.Conv{Strides: ones, Dilations: ones, Groups: 1}, of(n, 7, 6, 19), image, weights(dtype, 8, 19, 8, 1, 1)).with(0, 0, 0, 0),
		use(abi.Conv{Strides: twos, Dilations: ones, Groups: 1}, of(n, 5, 4, 5), of(n, 9, 8, 3), weights(dtype, 147, 5, 3, 7, 7)).with(3, 3, 3, 3),
		use(abi.Conv{Strides: []int{2, 1}, Dilations: []int{1, 2}, Groups: 2}, of(n, 3, 7, 6), image, weights(dtype, 24, 6, 4, 3, 2)).with(1, 2, 0, 1),
		use(abi.Conv{Strides: ones, Dilations: ones, Groups: 8}, image, image, weights(dtype, 9, 8, 1, 3, 3)).with(1, 1, 1, 1),
		use(abi.Conv{Strides: []int{2}, Dilations: []int{1}, Groups: 1}, of(n, 5, 4), of(n, 11, 3), weights(dtype, 9, 4, 3, 3)).with(0, 0),
		use(abi.Conv{Strides: []int{1, 1, 1}, Dilations: []int{1, 1, 1}, Groups: 1}, of(n, 2, 3, 2, 3), of(n, 3, 4, 3, 2),
			weights(dtype, 16, 3, 2, 2, 2, 2)).with(0, 0, 0, 0, 0, 0),
		use(abi.Pool{Func: abi.Max, Kernel: threes, Strides: ones, Dilations: ones}, image, image).with(1, 1, 1, 1),
		use(abi.Pool{Func: abi.Max, Kernel: twos, Strides: twos, Dilations: twos}, of(n, 3, 2, 8), image).with(0, 0, 0, 0),
		use(abi.Pool{Func: abi.Mean, Kernel: threes, Strides: twos, Dilations: ones}, of(n, 4, 3, 8), image).with(1, 1, 1, 1),
		// The last window reaches past the padding.
		use(abi.Pool{Func: abi.Mean, Kernel: threes, Strides: twos, Dilations: ones, CountPadding: true}, of(n, 4, 4, 8), image).with(1, 1, 1, 1),
	}
}

// manyTiles has products too large for one tile of a tuned kernel, and no multiple of one.
func manyTiles(dtype abi.DType, n int) []example {
	if dtype != abi.Float32 {
		return nil // the reference is slow, and the other dtypes are seldom tiled apart
	}
	of := func(dims ...int) operand { return some(dtype, dims...) }
	ones, heads := []int{1, 1}, of(n, 67, 2, 32)
	return []example{
		use(abi.MatMul{}, of(n, 23, 131), of(n, 23, 133), weights(dtype, 133, 133, 131)),
		use(abi.Conv{Strides: ones, Dilations: ones, Groups: 1}, of(n, 9, 10, 35), of(n, 9, 10, 32), weights(dtype, 288, 35, 32, 3, 3)).with(1, 1, 1, 1),
		use(abi.Attention{Scale: 0.18}, heads, heads, heads, heads),
	}
}

func regions(dtype abi.DType, n int) (list []example) {
	if dtype.Bits() < 16 {
		return nil // it cannot hold a box
	}
	// Corners are in quarters, so that every device finds the same edges. Some lie outside.
	boxes, corner := some(dtype, n, 4), 0
	boxes.values = func(r *rand.Rand) float64 {
		corner++
		return float64(r.IntN(16))/4 - 1 + float64((corner-1)/2%2*5)
	}
	for _, p := range []abi.RoiPool{{Func: abi.Mean, Samples: 2}, {Func: abi.Max}, {Func: abi.Max, WholePixels: true}} {
		list = append(list, use(p, some(dtype, n, 2, 4, 5), some(dtype, 2, 7, 6, 5), boxes, some(abi.Int64, n).from(0, 1)))
	}
	return list
}

// quantized takes the dtype to be that of the codes.
func quantized(dtype abi.DType, n int) (list []example) {
	if !dtype.IsInteger() || dtype.Bits() > 16 {
		return nil
	}
	span := math.Exp2(float64(dtype.Bits()))
	codes := func(dims ...int) operand {
		if dtype.IsSigned() {
			return some(dtype, dims...).from(-span/2, span/2-1)
		}
		return some(dtype, dims...).from(0, span-1)
	}
	floats := func(dims ...int) operand { return some(abi.Float32, dims...) }
	scales := func(dims ...int) operand { return floats(dims...).from(0.1/span, 1/span) }
	x := floats(n, 20)
	list = []example{
		use(abi.Quantize{}, codes(n, 20), x.sprinkled(math.NaN()), x.from(2/span, 8/span), codes(n, 20)),
		use(abi.Dequantize{}, x, codes(n, 20), scales(n, 20), codes(n, 20)),
		use(abi.Dequantize{Block: 8, Axis: 1}, x, codes(n, 20), scales(n, 3), codes(n, 3)),
		use(abi.BlockMatMul{Block: 32}, floats(n, 20), weights(abi.Float32, 64, n, 64), codes(64, 20), scales(2, 20), codes(2, 20)),
		use(abi.BlockMatMul{Block: 16}, floats(n, 3, 52), weights(abi.Float32, 40, n, 3, 40), codes(40, 52), scales(3, 52), codes(3, 52)),
	}
	if dtype.Bits() != 8 {
		return list
	}
	octets := func(dims ...int) operand { return some(abi.Uint8, dims...).from(0, 255) }
	conv := abi.IntegerConv{Strides: []int{2, 1}, Dilations: []int{1, 1}, Groups: 1}
	for _, sums := range []abi.DType{abi.Int32, abi.Float32} {
		list = append(list,
			use(abi.IntegerMatMul{}, some(sums, n, 5, 52), octets(n, 5, 37), codes(37, 52), octets(n, 5, 1), codes(1, 52)),
			use(conv, some(sums, n, 4, 6, 9), octets(n, 7, 6, 5), codes(9, 5, 3, 3), octets(), codes(9)).with(1, 1, 1, 1))
	}
	return list
}
