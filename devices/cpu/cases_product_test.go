package cpu_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

var inf, nan = math.Inf(1), math.NaN()

func scalar(x float64) tensor { return f32().cycling(x) }

func matMul(name string, a, b tensor) testCase {
	dims := append(slices.Clone(a.Dims[:len(a.Dims)-1]), b.Dims[len(b.Dims)-1])
	return newCase(fmt.Sprint("matmul ", name, a.Dims, b.Dims), abi.MatMul{}, f32(dims...), a, b)
}

// withEpilogues returns a case with each of the chains that kernels treat apart.
func withEpilogues(c testCase) []testCase {
	dims := c.output.Dims
	bias, full := f32(dims[len(dims)-1]), f32(dims...)
	perImage, perRow := slices.Clone(dims), slices.Clone(dims)
	perImage[1], perRow[len(dims)-1] = 1, 1
	reversed := slices.Clone(dims)
	slices.Reverse(reversed)
	order := []int{3, 2, 1, 0}[4-len(dims):]
	return []testCase{
		c,
		c.then(abi.Add, bias).then(abi.Relu),
		c.then(abi.Add, bias).then(abi.Add, full).then(abi.Relu),
		c.then(abi.Add, full).then(abi.Add, bias).then(abi.Add, bias),
		c.then(abi.Add, bias).then(abi.Gelu),
		c.then(abi.Add, bias).then(abi.Max, scalar(-0.5)).then(abi.Min, scalar(2)),
		c.then(abi.Min, scalar(-1)).then(abi.Max, scalar(1)),
		c.then(abi.Max, scalar(nan)),
		c.then(abi.Max, bias).then(abi.Silu),
		c.then(abi.Mul, bias).then(abi.Add, bias),
		c.then(abi.Add, f32(perImage...)).then(abi.Sub, f32(perRow...)).swapped(),
		c.then(abi.Add, f32(reversed...).permuted(order...)),
		c.then(abi.Add, bias).then(abi.Rem, scalar(1000)).then(abi.Sub, full).swapped().untuned(),
	}
}

func matMulCases() (cases []testCase) {
	for m := 1; m <= 7; m++ { // every tile, whole and ragged
		for _, n := range []int{1, 8, 13, 16, 31, 40, 64} {
			cases = append(cases, matMul("", f32(m, m+2), f32(m+2, n).fixed()).then(abi.Add, f32(n)).then(abi.Add, f32(m, n)))
		}
	}
	for m := 1; m <= 3; m++ { // every broad tile, alone and before a ragged one, in two slices
		for n := 32; n <= 112; n += 8 {
			cases = append(cases, matMul("broad", f32(m, 1030), f32(1030, n).fixed()).then(abi.Add, f32(n)).then(abi.Add, f32(m, n)).then(abi.Relu))
		}
	}
	cases = append(cases, withEpilogues(matMul("broad", f32(2, 2, 20), f32(2, 20, 75).fixed()))...)
	for _, s := range [][3]int{{1, 1, 1}, {1, 700, 200}, {16, 96, 128}, {37, 1100, 83}, {401, 19, 70}, {50, 33, 531}} {
		m, k, n := s[0], s[1], s[2]
		cases = append(cases,
			matMul("packed", f32(m, k), f32(k, n).fixed()).then(abi.Add, f32(n)).then(abi.Add, f32(m, n)).then(abi.Relu),
			matMul("packed transposed", f32(m, k), f32(n, k).permuted(1, 0).fixed()),
			matMul("", f32(m, k), f32(k, n)),
			matMul("transposed", f32(k, m).permuted(1, 0), f32(n, k).permuted(1, 0)))
	}
	return append(append(cases, withEpilogues(matMul("", f32(3, 11, 20), f32(20, 75).fixed()))...),
		matMul("batched", f32(2, 3, 9, 17), f32(2, 3, 17, 32)).then(abi.Add, f32(3, 1, 32)).then(abi.Relu),
		matMul("batched packed", f32(3, 9, 17), f32(3, 17, 70).fixed()).then(abi.Add, f32(3, 9, 70)),
		matMul("heads", f32(2, 9, 3, 8).permuted(0, 2, 1, 3), f32(2, 21, 3, 8).permuted(0, 2, 3, 1)),
		matMul("broadcast a", f32(9, 17).to(4, 9, 17), f32(4, 17, 5)),
		matMul("broadcast b", f32(2, 3, 9, 17), f32(17, 5).to(2, 3, 17, 5).fixed()),
		matMul("half broadcast b", f32(2, 3, 9, 17), f32(2, 1, 17, 5).to(2, 3, 17, 5).fixed()),
		matMul("reversed", f32(9, 17).strided(-40, -2), f32(17, 20).strided(1, -17)),
		matMul("gaps between rows", f32(3, 5, 8).strided(100, 9, 1), f32(8, 20).fixed()),
		matMul("NaN", f32(5, 7).cycling(1, 2, 3, 4, 5, 6, 7, 8, nan, 1, 1, 1, 1, 1, 1, 1, 1), f32(7, 20)).then(abi.Relu),
		matMul("", f32(0, 4), f32(4, 5).fixed()),
		matMul("", f32(3, 4), f32(4, 0).fixed()),
		matMul("", f32(3, 0), f32(0, 5).fixed()).then(abi.Add, f32(5)).untuned(),
	)
}

func mixedMatMul(a, b tensor) testCase {
	c := matMul(b.dtype.String(), a, b.fixed())
	c.primitive = abi.MixedMatMul{}
	return c
}

func mixedCases() (cases []testCase) {
	for _, dtype := range []abi.DType{abi.Float16, abi.BFloat16} {
		for m := 1; m <= 3; m++ { // every low tile, alone and before a ragged one, in two slices
			for n := 8; n <= 112; n += 8 {
				cases = append(cases, mixedMatMul(f32(m, 1030), halvesOf(dtype, 1030, n)).then(abi.Add, f32(n)).then(abi.Add, f32(m, n)).then(abi.Relu))
			}
		}
		cases = append(cases,
			mixedMatMul(f32(2, 33), halvesOf(dtype, 33, 13)),
			mixedMatMul(f32(37, 1030), halvesOf(dtype, 131, 1030).permuted(1, 0)).then(abi.Add, f32(131)).then(abi.Gelu),
			mixedMatMul(f32(3, 2, 17), halvesOf(dtype, 3, 17, 70)),
			mixedMatMul(f32(3, 9, 17), halvesOf(dtype, 3, 17, 70)))
	}
	for _, w := range []tensor{f32(33, 70), f32(70, 33).permuted(1, 0)} {
		c := mixedMatMul(f32(5, 33), w)
		c.primitive = abi.MixedMatMul{Round: true}
		cases = append(cases, c)
	}
	return cases
}

func attention(name string, q, k, v tensor, mask ...tensor) testCase {
	p := abi.Attention{Scale: 0.3, Masked: len(mask) > 0}
	out := f32(q.Dims[0], q.Dims[1], q.Dims[2], v.Dims[3])
	c := newCase(fmt.Sprint("attention ", name, q.Dims, v.Dims), p, out, q, k, v)
	for _, m := range mask {
		c.inputs = append(c.inputs, m.to(q.Dims[0], q.Dims[2], q.Dims[1], k.Dims[1]))
	}
	return c
}

func attentionCases() (cases []testCase) {
	for _, s := range [][7]int{{1, 1, 1, 1, 1, 1, 1}, {2, 16, 16, 3, 3, 32, 32}, {1, 1, 300, 4, 2, 64, 64}, {2, 101, 77, 4, 1, 9, 70}, {1, 20, 600, 2, 2, 5, 3}, {1, 3, 130, 1, 1, 700, 530}} {
		b, sq, sk, h, g, d, e := s[0], s[1], s[2], s[3], s[4], s[5], s[6]
		q, k, v := f32(b, sq, h, d), f32(b, sk, g, d), f32(b, sk, g, e)
		cases = append(cases,
			attention("", q, k, v),
			attention("padded", q, k, v, f32(b, 1, 1, sk).cycling(0, 0, -math.MaxFloat32, 0, -inf)),
			attention("transposed", f32(b, h, d, sq).permuted(0, 3, 1, 2), f32(b, g, d, sk).permuted(0, 3, 1, 2),
				f32(b, g, e, sk).permuted(0, 3, 1, 2), f32(sk, sq).permuted(1, 0)))
	}
	// Causal masks, under which the first queries see nothing if the text starts with padding.
	for _, low := range []float64{-inf, -math.MaxFloat32, -50} {
		for _, s := range [][2]int{{200, 0}, {330, 0}, {200, 3}} {
			n, padding := s[0], s[1]
			causal := f32(n, n).with(func(i int) float64 {
				if key := i % n; key > i/n || key < padding {
					return low
				}
				return 0
			})
			cases = append(cases, attention(fmt.Sprint("causal ", low, padding), f32(1, n, 2, 8), f32(1, n, 1, 8), f32(1, n, 1, 8), causal))
		}
	}
	// The first row is all masked, the next sees only a late block of keys, and one is NaN.
	mask := f32(5, 600).with(func(i int) float64 {
		return map[int]float64{0: -inf, 1: -inf, 2: -inf, 5: -inf, 6: nan, 8: 30}[i/300]
	})
	masked := attention("whole rows masked", f32(1, 5, 2, 8), f32(1, 600, 2, 8), f32(1, 600, 2, 16), mask)
	zeroed := masked
	zeroed.name, zeroed.primitive = "attention with ZeroNaN", abi.Attention{Scale: 0.3, Masked: true, ZeroNaN: true}
	return append(cases, masked, zeroed,
		attention("with a bias for each head", f32(2, 1, 6, 8), f32(2, 70, 2, 8), f32(2, 70, 2, 8), f32(2, 6, 1, 70)),
		attention("", f32(1, 0, 2, 8), f32(1, 4, 2, 8), f32(1, 4, 2, 8)),
		attention("", f32(1, 3, 2, 8), f32(1, 0, 2, 8), f32(1, 0, 2, 8)).untuned())
}
