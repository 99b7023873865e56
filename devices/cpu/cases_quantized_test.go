package cpu_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

var byteTypes = []abi.DType{abi.Uint8, abi.Int8}

// scramble is 16 bits that follow from i, with no pattern.
func scramble(i int) int { return int((uint64(i) + 7) * (uint64(i) + 3) * 0x9e3779b97f4a7c15 >> 48) }

// bytesOf has codes of the whole range.
func bytesOf(dtype abi.DType, dims ...int) tensor {
	return of(dtype, dims...).with(func(i int) float64 { return float64(scramble(i)) })
}

// reduced has weights that lie within 64 of the middle of their range.
func reduced(dtype abi.DType, dims ...int) tensor {
	lowest := map[abi.DType]float64{abi.Int8: -64, abi.Uint8: 64}[dtype]
	return of(dtype, dims...).with(func(i int) float64 { return lowest + float64(scramble(i)%129) }).fixed()
}

// halvesOf has 16-bit floats of either sign, and of sizes near 1.
func halvesOf(dtype abi.DType, dims ...int) tensor {
	return of(dtype, dims...).with(func(i int) float64 { return float64(0x3e00 | scramble(i)&0x81ff) })
}

func withDim(dims []int, axis, size int) []int {
	return slices.Concat(dims[:axis], []int{size}, dims[axis+1:])
}

func quantize(x, scale, zero tensor) testCase {
	return like(abi.Quantize{}, zero.dtype, x, scale.to(x.Dims...), zero.to(x.Dims...))
}

func dequantize(codes, scale, zero tensor) testCase {
	return like(abi.Dequantize{}, abi.Float32, codes, scale.to(codes.Dims...), zero.to(codes.Dims...))
}

func conversionCases() (cases []testCase) {
	awkward := []float64{nan, inf, -inf, 1e30, -1e30, 0.25, 0.75, -0.25, -0.75, 63.75, 127.25, -64.25, math.Copysign(0, -1)}
	for _, n := range []int{1, 63, 64, 200, 70001} {
		cases = append(cases,
			newCase(fmt.Sprint("bounds ", n), abi.Bounds{}, f32(2), f32(n).with(func(i int) float64 { return float64(scramble(i) - 9000) })),
			newCase(fmt.Sprint("bounds with NaN ", n), abi.Bounds{}, f32(2), f32(n).cycling(nan, 3, 2, nan, 5)))
		for _, dtype := range byteTypes {
			cases = append(cases,
				quantize(f32(n), scalar(0.007), bytesOf(dtype)),
				quantize(f32(n).cycling(awkward...), scalar(0.5), of(dtype).cycling(3)),
				dequantize(bytesOf(dtype, n), scalar(0.3), bytesOf(dtype)).then(abi.Add, f32(n)).onto(3))
		}
	}
	for _, dtype := range byteTypes {
		cases = append(cases,
			quantize(f32(3, 5, 70), f32(5, 1), bytesOf(dtype, 5, 1)),
			quantize(f32(70, 9).permuted(1, 0), f32(70), bytesOf(dtype, 70)))
	}
	for _, dtype := range []abi.DType{abi.Uint16, abi.Int16} {
		everyQuarter := f32(1 << 20).with(func(i int) float64 { return float64(i-1<<19) / 8 })
		far := append([]float64{-nan, 1 << 21, -1 << 21, -3 << 21, -1 << 23, 1 << 30}, awkward...)
		cases = append(cases,
			quantize(everyQuarter, scalar(0.5), of(dtype).cycling(-12345)),
			quantize(f32(19, 1).cycling(far...).to(19, 4), f32(4).cycling(0.5, 0.5, 0, -3), of(dtype, 4).cycling(0, 32767, 7, -1)),
			quantize(f32(70, 9).permuted(1, 0), f32(70), of(dtype, 70)),
			dequantize(of(dtype, 1<<16).with(func(i int) float64 { return float64(i) }), scalar(0.3), of(dtype).cycling(40000)))
	}
	for _, dtype := range []abi.DType{abi.Uint8, abi.Int8, abi.Int4, abi.Uint2, abi.Int16, abi.Uint16, abi.Float8E4M3FN} {
		blocked := like(abi.Dequantize{Block: 32, Axis: 2}, abi.Float32, bytesOf(dtype, 2, 3, 70), f32(2, 3, 3), bytesOf(dtype, 2, 3, 3))
		blocked.output = f32(2, 3, 70)
		cases = append(cases, blocked, blocked.then(abi.Add, f32(70)).then(abi.Relu),
			dequantize(bytesOf(dtype, 3, 5, 70), f32(5, 1), bytesOf(dtype, 5, 1)),
			dequantize(bytesOf(dtype, 70, 9).permuted(1, 0), f32(70), f32(70)))
	}
	for _, dtype := range []abi.DType{abi.Float16, abi.BFloat16} {
		// Every code, and every tie between neighbours, of either type.
		ties := f32(1 << 20).with(func(i int) float64 {
			if x := math.Float32frombits(uint32(i) << 12); !math.IsNaN(float64(x)) {
				return float64(x)
			}
			return nan
		})
		cases = append(cases,
			like(abi.Cast{}, abi.Float32, of(dtype, 1<<16).with(func(i int) float64 { return float64(i) })),
			like(abi.Cast{}, abi.Float32, halvesOf(dtype, 7, 9).permuted(1, 0)),
			like(abi.Cast{}, dtype, ties), like(abi.Cast{}, dtype, f32(3, 67)))
	}
	return append(cases,
		newCase("gather nibbles", abi.Gather{}, of(abi.Uint4, 3, 10), bytesOf(abi.Uint4, 5, 10), of(abi.Int64, 3).cycling(4, -2, 0)),
		newCase("gather odd nibbles", abi.Gather{}, of(abi.Uint4, 2, 5), bytesOf(abi.Uint4, 5, 5), of(abi.Int64, 2).cycling(3, 1)).untuned())
}

// integerMatMul has a zero point for each row and column, unless it is symmetric.
func integerMatMul(a, b tensor, symmetric bool) testCase {
	c := matMul(fmt.Sprint(a.dtype, b.dtype, symmetric), a, b)
	aDims, bDims := withDim(a.Dims, len(a.Dims)-1, 1), withDim(b.Dims, len(b.Dims)-2, 1)
	aZero, bZero := bytesOf(a.dtype, aDims...), bytesOf(b.dtype, bDims...)
	if symmetric {
		aZero, bZero = bytesOf(a.dtype).to(aDims...), of(b.dtype).cycling(0).to(bDims...)
	}
	c.primitive, c.inputs = abi.IntegerMatMul{}, append(c.inputs, aZero, bZero)
	return c
}

func integerConv(image tensor, dtype abi.DType, filters, groups int, w window) testCase {
	c := conv(image, filters, groups, w)
	c.name, c.primitive = fmt.Sprint(c.name, image.dtype, dtype), abi.IntegerConv(c.primitive.(abi.Conv))
	c.inputs = []tensor{image, bytesOf(dtype, c.inputs[1].Dims...).fixed(), bytesOf(image.dtype), bytesOf(dtype, filters)}
	return c
}

func (c testCase) exact() testCase { c.output.dtype = abi.Int32; return c }

func integerCases() (cases []testCase) {
	for m := 1; m <= 7; m++ { // every tile, whole and ragged
		for _, n := range []int{1, 8, 13, 16, 31, 40, 64} {
			for _, weights := range []tensor{bytesOf(abi.Int8, m+2, n).fixed(), reduced(abi.Int8, m+2, n)} {
				c := integerMatMul(bytesOf(abi.Uint8, m, m+2), weights, false)
				cases = append(cases, c.exact(), c.then(abi.Mul, f32(n)).then(abi.Add, f32(n)).then(abi.Add, f32(m, n)))
			}
		}
	}
	for _, left := range byteTypes {
		for _, right := range byteTypes {
			cases = append(cases,
				integerMatMul(bytesOf(left, 37, 96), bytesOf(right, 96, 131).fixed(), true).exact(),
				integerMatMul(bytesOf(left, 37, 96), reduced(right, 96, 131), true).exact(),
				integerMatMul(bytesOf(left, 37, 45), reduced(right, 45, 70), false).exact(),
				integerMatMul(bytesOf(left, 203, 45), bytesOf(right, 70, 45).permuted(1, 0).fixed(), false).exact(),
				integerMatMul(bytesOf(left, 2, 33, 9).permuted(0, 2, 1), bytesOf(right, 2, 33, 70), false).exact(),
				integerMatMul(bytesOf(left, 5, 3, 64).permuted(1, 0, 2), bytesOf(right, 64, 20).to(3, 64, 20), true).exact())
		}
		for _, w := range append(slices.Clone(awkwardWindows), square(1, 1, 0)) {
			cases = append(cases,
				integerConv(bytesOf(left, 2, 9, 13, 3), abi.Int8, 20, 1, w).exact(),
				integerConv(bytesOf(left, 1, 9, 13, 64), abi.Uint8, 10, 2, w).then(abi.Mul, f32(10)))
		}
	}
	// The largest products, pairs of which overflow 16 bits, and the largest that do not.
	for _, weight := range []float64{127, -128, 65, -65, 64, -64} {
		cases = append(cases, integerMatMul(of(abi.Uint8, 7, 4096).cycling(255), of(abi.Int8, 4096, 20).cycling(weight).fixed(), true).exact())
	}
	small := integerMatMul(bytesOf(abi.Uint8, 3, 11, 20), bytesOf(abi.Int8, 20, 75).fixed(), true)
	return slices.Concat(cases, withEpilogues(small.then(abi.Mul, scalar(1e-5))), []testCase{
		small.then(abi.Mul, f32(11, 1)),
		small.exact().then(abi.Add, of(abi.Int32, 75)),
		integerConv(bytesOf(abi.Uint8, 2, 17, 5), abi.Int8, 7, 1, line).exact(),
	})
}

func blockMatMul(a, codes tensor, block int) testCase {
	c := matMul(fmt.Sprint(codes.dtype, " blocks of ", block), a, codes)
	blocks, cols := (codes.Dims[0]+block-1)/block, codes.Dims[1]
	c.primitive = abi.BlockMatMul{Block: block}
	c.inputs = append(c.inputs, f32(cols, blocks).permuted(1, 0).fixed(), bytesOf(codes.dtype, blocks, cols).fixed())
	return c
}

// uniformly gives a BlockMatMul one scale and one zero point.
func (c testCase) uniformly(scale, zero float64) testCase {
	dims := c.inputs[2].Dims
	c.name, c.inputs = c.name+" uniform", []tensor{c.inputs[0], c.inputs[1], scalar(scale).to(dims...).fixed(), scalar(zero).to(dims...).fixed()}
	return c
}

func blockCases() (cases []testCase) {
	for _, m := range []int{1, 3, 20} {
		for _, dtype := range []abi.DType{abi.Uint4, abi.Int4, abi.Uint2, abi.Uint8, abi.Int8} {
			cases = append(cases,
				blockMatMul(f32(m, 1100), bytesOf(dtype, 70, 1100).permuted(1, 0).fixed(), 32).then(abi.Add, f32(70)),
				blockMatMul(f32(75, m).permuted(1, 0), bytesOf(dtype, 75, 131).fixed(), 16).uniformly(0.5, 2.5),
				blockMatMul(f32(m, 75), bytesOf(dtype, 75, 9).fixed(), 75),
				blockMatMul(f32(m, 20), bytesOf(dtype, 20, 9).fixed(), 3),
				blockMatMul(f32(m, 40), bytesOf(dtype, 40, 70), 16))
		}
	}
	cases = append(cases, blockMatMul(f32(7, 30), halvesOf(abi.Float16, 30, 70).fixed(), 30).uniformly(2, 0))
	weights := bytesOf(abi.Uint4, 75, 64).permuted(1, 0).fixed()
	return slices.Concat(cases, withEpilogues(blockMatMul(f32(3, 11, 64), weights, 32)), withEpilogues(blockMatMul(f32(1, 2, 64), weights, 32)))
}
