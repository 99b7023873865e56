package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// ONNX's own quantised operators, whose results are exact.

// codes draws from the whole range of Int8 or Uint8.
func (n *network) codes(dtype tensor.DType, shape ...int) *tensor.Tensor {
	n.seed++
	if dtype == tensor.Int8 {
		return random(n.seed, shape, func(r *rand.Rand) int8 { return int8(r.Uint32()) })
	}
	return random(n.seed, shape, func(r *rand.Rand) uint8 { return uint8(r.Uint32()) })
}

func integerProducts() *network {
	n := newNetwork()
	given := func(dtype tensor.DType, shape ...int) graph.Value { return n.given(n.codes(dtype, shape...)) }
	fixed := func(dtype tensor.DType, shape ...int) graph.Value { return n.Constant(n.codes(dtype, shape...)) }
	for _, a := range []tensor.DType{tensor.Int8, tensor.Uint8} {
		for _, b := range []tensor.DType{tensor.Int8, tensor.Uint8} {
			n.Output(fmt.Sprint(a, " by ", b), given(a, 35, 150).Apply("MatMulInteger", fixed(b, 150, 67), given(a, 35), fixed(b, 67)))
		}
	}
	const s8, u8 = tensor.Int8, tensor.Uint8
	n.Output("batched", given(u8, 2, 33, 3, 41).Transpose(0, 2, 1, 3).Apply("MatMulInteger", given(s8, 2, 3, 41, 34), given(u8), given(s8, 34)))
	n.Output("one row", given(u8, 1, 1100).Apply("MatMulInteger", fixed(s8, 1100, 5), given(u8), given(s8)))
	n.Output("no depth", given(u8, 9, 0).Apply("MatMulInteger", given(s8, 0, 5), given(u8), given(s8)))
	sums := given(u8, 2, 9, 64).Apply("MatMulInteger", fixed(s8, 64, 20), given(u8)).Cast(tensor.Float32)
	n.Output("scaled", sums.Mul(n.some(20)).Apply("Relu"))
	return n
}

func TestIntegerProducts(t *testing.T) {
	onEach(t, []card{
		{"80", "1", "true", []string{"multiply64ByIntegers", "dotIntegers"}},
		{"80", "108", "true", []string{"multiply32ByIntegers"}},
		{"61", "108", "true", []string{"dotIntegers"}},
	}, func(r *rig) {
		n := integerProducts()
		r.load(n.Graph).agree(n.inputs, 0)
	})
}

// Every term is as large as it can be, and the sum passes 2³¹.
func TestIntegerSumsWrap(t *testing.T) {
	const depth = 33_100
	for _, rows := range []int{1, 9} {
		n := newNetwork()
		all := func(code uint8, shape ...int) graph.Value {
			return n.given(random(0, shape, func(*rand.Rand) uint8 { return code }))
		}
		n.Output("y", all(0, rows, depth).Apply("MatMulInteger", all(0, depth, 1), all(255), all(255)))
		for _, got := range newRig(t, nil, nil).load(n.Graph).result(n.inputs) {
			if want := float64(255*255*depth - 1<<32); got != want {
				t.Fatalf("%d rows: got %v, want %v", rows, got, want)
			}
		}
	}
}

func TestQuantizing(t *testing.T) {
	n := newNetwork()
	for name, x := range map[string]graph.Value{"three blocks": n.some(3, 3001), "positive": n.some(70).Apply("Abs"), "empty": n.some(0)} {
		for i, y := range n.Ops("DynamicQuantizeLinear", 3, nil, x) {
			n.Output(fmt.Sprint(name, i), y)
		}
	}
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	edges := n.given(must(tensor.From([]float32{nan, inf, -inf, 1.5, 4.5, -1.5, -4.5, 1e30, 400, -400, 1e5}, 11)))
	for _, dtype := range []tensor.DType{tensor.Int8, tensor.Uint8, tensor.Int16, tensor.Uint16} {
		zero := n.Constant(must(must(tensor.From([]float32{7})).Convert(dtype)))
		n.Output(fmt.Sprint("edges ", dtype), edges.Apply("QuantizeLinear", edges.Scalar(3), zero))
	}
	newRig(t, nil, nil).load(n.Graph).agree(n.inputs, 0)
}

func TestQDQProduct(t *testing.T) {
	n := newNetwork()
	rounded := func(x graph.Value) graph.Value {
		scale, zero := x.Scalar(1.0/32), n.Constant(must(tensor.From([]uint8{120})))
		return x.Apply("QuantizeLinear", scale, zero).Apply("DequantizeLinear", scale, zero)
	}
	x := rounded(n.some(2, 9, 40))
	y := rounded(x.MatMul(n.Constant(n.codes(tensor.Int8, 40, 40)).Apply("DequantizeLinear", x.Scalar(1.0/512))))
	n.Output("y", y.MatMul(x.Transpose(0, 2, 1)))
	r := newRig(t, nil, nil)
	r.load(n.Graph).agree(n.inputs, 0)
	if !realGPU {
		r.calls().mustHave(t, "cuLaunchKernel multiply32ByIntegers")
	}
}
