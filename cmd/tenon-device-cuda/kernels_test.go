package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// The conformance kit's tensors fit in one tile. These have several, with ragged edges.

func (n *network) given(t *tensor.Tensor) graph.Value {
	name := fmt.Sprint("input", len(n.inputs))
	n.inputs[name] = t
	return n.Input(name, t.DType(), t.Shape()...)
}

func (n *network) some(shape ...int) graph.Value {
	n.seed++
	return n.given(noise(n.seed, 1, shape...))
}

func products() *network {
	n := newNetwork()
	n.Output("aligned", n.linear(n.some(132, 40), 40, 136))
	n.Output("ragged", n.linear(n.some(131, 37), 37, 67).Apply("Gelu").Add(n.some(131, 67)))
	n.Output("deep", n.linear(n.some(5, 520), 520, 72).Apply("Relu"))
	n.Output("one row", n.linear(n.some(1, 24), 24, 8))
	n.Output("batched", n.some(2, 9, 300).MatMul(n.some(2, 7, 300).Transpose(0, 2, 1).Mul(n.weights(300, 1))).Add(n.some(2, 1, 7)))
	n.Output("wide conv", n.conv(n.some(2, 4, 9, 8), 4, 68, 3, 1).Apply("Relu"))
	n.Output("deep conv", n.conv(n.some(1, 30, 7, 7), 30, 10, 3, 2))
	return n
}

// With one multiprocessor the double gets the large tiles, and with many the split ones.
func TestProducts(t *testing.T) {
	for _, precision := range []string{"Float32", "TF32", "Float16"} {
		for _, c := range []struct {
			library, processors string
			kernels             []string
		}{
			{"false", "1", []string{"multiply128", "convolve128"}},
			{"false", "108", []string{"multiply64", "convolve64"}},
			{"true", "108", nil},
		} {
			t.Run(fmt.Sprintf("%s,cublas=%s,processors=%s", precision, c.library, c.processors), func(t *testing.T) {
				name := map[string]string{"Float32": "float32", "TF32": "tf32", "Float16": "float16"}[precision]
				r := newRig(t, settings{"precision": name, "cublas": c.library}, settings{"MULTIPROCESSORS": c.processors})
				if name != "float32" {
					r.needTensorCores()
				}
				n := products()
				if name == "float32" {
					r.load(n.Graph).agree(n.inputs, tolerance)
				} else if worst := r.load(n.Graph).agree(n.inputs, roundedTolerance); worst < tolerance && (!realGPU || c.library == "false") { // cuBLASLt need not round
					t.Errorf("the largest error is %.1e, so nothing was rounded", worst)
				}
				if realGPU {
					return
				}
				log := r.calls()
				for _, kernel := range c.kernels {
					log.mustHave(t, "cuLaunchKernel "+kernel+precision)
				}
				if used := slices.Contains(log, "cublasLtMatmul"); used != (c.library == "true") {
					t.Errorf("cuBLASLt used: %v", used)
				}
			})
		}
	}
}

// Both rounded formats keep 11 bits. This is the bound of docs/cuda.md for one element of one product.
const roundedTolerance = 6 * 0x1p-10

func (r *rig) needTensorCores() {
	if err := r.host.StartDevice(r.Context(), "gpu"); err != nil && realGPU && strings.Contains(err.Error(), "option precision needs") {
		r.Skip(err)
	}
}

func (c calls) mustHave(t *testing.T, prefixes ...string) {
	t.Helper()
	for _, prefix := range prefixes {
		if len(c.only(prefix)) == 0 {
			t.Errorf("there was no %s", prefix)
		}
	}
}

// Only a product this large gets the large tiles on a real GPU.
func TestLargeProducts(t *testing.T) {
	if !realGPU {
		t.Skip("it is too slow for the double")
	}
	for precision, within := range map[string]float64{"float32": tolerance, "tf32": roundedTolerance, "float16": roundedTolerance} {
		t.Run(precision, func(t *testing.T) {
			r, n := newRig(t, settings{"precision": precision, "cublas": "false"}, nil), newNetwork()
			r.needTensorCores()
			n.Output("product", n.linear(n.some(4099, 260), 260, 1030))
			n.Output("conv", n.conv(n.some(4, 32, 75, 75), 32, 132, 3, 1))
			r.load(n.Graph).agree(n.inputs, within)
		})
	}
}

func TestRowsAndReductions(t *testing.T) {
	n := newNetwork()
	for _, length := range []int{385, 2051} {
		x := n.some(11, length)
		n.Output(fmt.Sprint("softmax ", length), x.Apply("Softmax").Mul(x.Scalar(float64(length))))
		n.Output(fmt.Sprint("norm ", length), n.norm(x, length))
		n.Output(fmt.Sprint("rows ", length), x.Mean(1))
		n.Output(fmt.Sprint("columns ", length), x.Max(0))
	}
	n.Output("middle", n.some(3, 200, 37).Sum(1))
	n.Output("narrow", n.some(70, 90, 3).Min(1))
	n.Output("integers", n.given(random(1, []int{3, 700}, func(r *rand.Rand) int64 { return r.Int64N(1<<40) - 1<<39 })).Sum(1))
	newRig(t, nil, nil).load(n.Graph).agree(n.inputs, tolerance)
}

func TestMovement(t *testing.T) {
	n := newNetwork()
	x := n.some(3, 50, 7, 9)
	n.Output("transposed", x.Transpose(3, 1, 0, 2))
	n.Output("joined", n.Op("Concat", graph.Attributes{"axis": 2}, x, n.some(3, 50, 2, 9)))
	n.Output("padded", x.Apply("Pad", n.Ints(0, 1, 0, 2, 0, 0, 3, 1)))
	n.Output("reversed", x.Apply("Slice", n.Ints(40), n.Ints(5), n.Ints(1), n.Ints(-3)))
	n.Output("halves", x.Cast(tensor.Float16))
	n.Output("wrapped", n.given(must(tensor.From([]float32{3e9, -3e9, 1e19, -1e19, 1e30}, 5))).Cast(tensor.Int64))
	newRig(t, nil, nil).load(n.Graph).agree(n.inputs, 0)
}
