package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/blocks"
)

// Products by weights of 16 bits or fewer. The conformance kit has only a few rows of them.

// card steers the double to some kernels. A real GPU makes its own choice.
type card struct {
	capability, processors, library string
	kernels                         []string
}

func onEach(t *testing.T, cards []card, test func(*rig)) {
	for _, c := range cards {
		t.Run(fmt.Sprintf("capability=%s,processors=%s,cublas=%s", c.capability, c.processors, c.library), func(t *testing.T) {
			r := newRig(t, settings{"cublas": c.library}, settings{"CAPABILITY": c.capability, "MULTIPROCESSORS": c.processors})
			test(r)
			if !realGPU {
				log := strings.ReplaceAll(strings.Join(r.calls(), "\n"), "cuLaunchKernel ", "")
				calls(strings.Split(log, "\n")).mustHave(t, c.kernels...)
			}
		})
	}
}

// halves returns a [depth, columns] matrix that lies as a checkpoint's does. It is the end of one that
// is too large for the host to widen.
func (n *network) halves(dtype tensor.DType, depth, columns int) graph.Value {
	n.seed++
	const rows = 512
	stored := n.Constant(must(noise(n.seed, 1/math.Sqrt(float64(depth)), rows, depth).Convert(dtype)))
	return stored.Cast(tensor.Float32).Apply("Slice", n.Ints(rows-columns), n.Ints(rows)).Transpose(1, 0)
}

func halfProducts() *network {
	n := newNetwork()
	for _, dtype := range []tensor.DType{tensor.Float16, tensor.BFloat16} {
		n.Output(fmt.Sprint("long rows ", dtype), n.some(9, 1040).MatMul(n.halves(dtype, 1040, 8)))
		n.Output(fmt.Sprint("few ", dtype), n.some(7, 531).MatMul(n.halves(dtype, 531, 37)).Add(n.weights(1, 37)))
		n.Output(fmt.Sprint("as stored ", dtype), n.some(2, 35, 144).MatMul(n.halves(dtype, 144, 132)).Apply("Gelu").Add(n.some(2, 35, 132)))
		n.Output(fmt.Sprint("padded ", dtype), n.some(35, 283).MatMul(n.halves(dtype, 283, 67)))
	}
	return n
}

func TestProductsByHalves(t *testing.T) {
	onEach(t, []card{
		{"80", "1", "false", []string{"dotFloat16", "dotBFloat16", "multiply128ByFloat16", "multiply128ByBFloat16", "multiply64ByFloat16", "multiply64ByBFloat16"}},
		{"80", "108", "false", []string{"multiply32ByFloat16", "multiply32ByBFloat16"}},
		{"80", "108", "true", []string{"splitRows", "cublasLtMatmul"}},
		{"75", "108", "true", []string{"splitRows", "cublasLtMatmul"}},
		{"60", "108", "true", []string{"dotFloat16"}},
	}, func(r *rig) {
		n := halfProducts()
		r.load(n.Graph).agree(n.inputs, tolerance)
	})
}

func TestOwnKernelsStandInForHalves(t *testing.T) {
	for capability, kernel := range map[string]string{"75": "dotFloat16", "80": "multiply32ByFloat16"} {
		r, n := newDoubleRig(t, nil, settings{"CAPABILITY": capability, "FAIL": "cublasLtMatmul:1:801"}), newNetwork()
		n.Output("y", n.some(9, 144).MatMul(n.halves(tensor.Float16, 144, 132)).Add(n.weights(1, 132)))
		r.load(n.Graph).agree(n.inputs, tolerance)
		r.calls().mustHave(t, "cublasLtMatmul", "cuLaunchKernel "+kernel)
	}
}

func TestHalfTableIsHeldOnceAndInHalves(t *testing.T) {
	const rows, width = 512, 1024 // so it has 1 MiB, and there is no room for two
	r, n := newDoubleRig(t, settings{"cublas": "false"}, settings{"MEMORY": "1800000"}), newNetwork()
	w := n.halves(tensor.BFloat16, width, rows)
	n.Output("y", w.Transpose(1, 0).Apply("Gather", n.given(list(3, -1))).MatMul(w))
	r.load(n.Graph).agree(n.inputs, tolerance)
}

// worstRounding multiplies rows of very different sizes by the identity, which shows what the
// product makes of them. It returns the largest error, as a share of the largest in its run of 32.
func (r *rig) worstRounding(dtype tensor.DType, options ...host.LoadOption) (worst float64) {
	const side = 288
	sizes := []float64{1, 1e5, 1e-6, 1e30, 1e-30, 0, 70000, 3e-9, 255}
	x := must(tensor.Read[float32](noise(1, 1, len(sizes)*side)))
	for i := range x {
		x[i] *= float32(sizes[i/side])
	}
	g := graph.New()
	g.Output("y", g.Input("x", tensor.Float32, len(sizes), side).MatMul(identity(g, dtype, side)))
	model := must(r.host.LoadGraph(r.Context(), g, append(options, host.OnDevice("gpu"))...))
	y := pair{rig: r, gpu: model}.result(tensor.Map{"x": must(tensor.From(x, len(sizes), side))})
	for i, got := range y {
		run := x[i/32*32:][:32]
		worst = max(worst, math.Abs(got-float64(x[i]))/float64(max(slices.Max(run), -slices.Min(run), math.SmallestNonzeroFloat32)))
	}
	return worst
}

// identity is stored in a dtype, and widened or dequantised.
func identity(g *graph.Graph, dtype tensor.DType, side int) graph.Value {
	elements := make([]float32, side*side)
	for i := range side {
		elements[i*side+i] = 1
	}
	stored := g.Constant(must(must(tensor.From(elements, side, side)).Convert(dtype)))
	if dtype.IsFloat() {
		return stored.Cast(tensor.Float32)
	}
	return stored.Apply("DequantizeLinear", g.Constant(must(tensor.From([]float32{1}))))
}

func TestWhatProductsRound(t *testing.T) {
	const exact = 0x1p-21
	for _, c := range []struct {
		name, option, precision string
		dtype                   tensor.DType
		least, most             float64
	}{
		{"float16", "float32", "", tensor.Float16, 0, exact},
		{"bfloat16", "float32", "", tensor.BFloat16, 0, exact},
		{"rounded to bfloat16", "float32", "bfloat16", tensor.Float32, 0, exact},
		{"codes", "float32", "", tensor.Int8, 0, exact},
		{"rounded to int4", "float32", "int4", tensor.Float32, 0x1p-11, 1.0 / 253},
		{"float16 on request", "float16", "", tensor.Float16, exact, 0x1p-11},
		{"bfloat16 on request", "float16", "", tensor.BFloat16, exact, 0x1p-15},
		{"codes on request", "tf32", "", tensor.Int8, exact, 0x1p-15},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, settings{"precision": c.option}, nil)
			r.needTensorCores()
			var options []host.LoadOption
			if c.precision != "" {
				options = append(options, host.AtPrecision(c.precision))
			}
			if worst := r.worstRounding(c.dtype, options...); !(worst >= c.least && worst <= c.most) {
				t.Errorf("the largest error is %.1e, want from %.1e to %.1e", worst, c.least, c.most)
			}
		})
	}
}

// blocks returns a [columns, depth] matrix of random blocks, none of whose weights is over 1.
func (n *network) blocks(name string, columns, depth int) graph.Value {
	format, source := blocks.Formats[name], rand.NewChaCha8([32]byte{})
	data, weights := make([]byte, columns*depth/format.Elements*format.Bytes), make([]float32, format.Elements)
	for bytes := range slices.Chunk(data, format.Bytes) {
		for modest := false; !modest; {
			var block blocks.Block
			must(source.Read(bytes))
			format.Split(bytes, &block)
			format.Decode(weights, &block)
			modest = slices.Max(weights) <= 1 && slices.Min(weights) >= -1
		}
	}
	return n.Op("tenon::Blocks", graph.Attributes{"format": name, "shape": []int{columns, depth}}, n.Constant(must(tensor.From(data, len(data)))))
}

// signs returns rows that lose nothing when a device rounds them, with another size in each run.
func (n *network) signs(rows, depth int) graph.Value {
	n.seed++
	at := -1
	return n.given(random(n.seed, []int{rows, depth}, func(r *rand.Rand) float32 {
		at++
		return float32((r.IntN(3)-1)*(1+at/32%5)) / 8
	}))
}

// matMulNBits has a zero for each block, or none.
func (n *network) matMulNBits(rows, depth, columns, bits, block int, zeros bool) graph.Value {
	count := (depth + block - 1) / block
	bytes := func(shape ...int) graph.Value {
		n.seed++
		return n.Constant(random(n.seed, shape, func(r *rand.Rand) uint8 { return uint8(r.Uint32()) }))
	}
	inputs := []graph.Value{n.some(rows, depth), bytes(columns, count, block*bits/8), n.weights(depth<<(2*bits), columns*count)}
	if zeros {
		inputs = append(inputs, bytes(columns*((count*bits+7)/8)))
	}
	return n.Op("com.microsoft::MatMulNBits", graph.Attributes{"K": depth, "N": columns, "bits": bits, "block_size": block}, inputs...)
}

func TestProductsByCodes(t *testing.T) {
	onEach(t, []card{
		{"80", "1", "true", []string{"multiply64ByCodes16", "multiply64ByCodes32", "gatherCodes16", "gatherCodes32"}},
		{"80", "108", "true", []string{"multiply32ByCodes16", "multiply32ByCodes32"}},
		{"61", "108", "true", []string{"roundRuns", "dotCodes16", "dotCodes32"}},
	}, func(r *rig) {
		n := newNetwork()
		for name, format := range blocks.Formats {
			if format.Bits > 0 {
				w := n.blocks(name, 37, max(2*format.Elements, 288))
				n.Output(name, n.signs(35, max(2*format.Elements, 288)).MatMul(w.Transpose(1, 0)).Add(n.weights(1, 37)))
				n.Output(name+" rows", w.Apply("Gather", n.given(list(36, 0, -2))))
			}
		}
		n.Output("4 bits", n.matMulNBits(35, 300, 67, 4, 32, false))
		n.Output("8 bits", n.matMulNBits(35, 300, 67, 8, 128, true))
		n.Output("2 bits", n.matMulNBits(9, 40, 67, 2, 16, true))
		r.load(n.Graph).agree(n.inputs, tolerance)
	})
}

// The host takes apart the formats whose levels are uneven.
func TestIrregularBlocks(t *testing.T) {
	const rows, depth = 300, 256
	n, format, at := newNetwork(), blocks.Formats["gguf:iq4_nl"], -1
	data := random(1, []int{rows * depth / format.Elements * format.Bytes}, func(r *rand.Rand) uint8 {
		if at++; at%format.Bytes == 1 {
			return 0x10 // the upper half of a small scale
		}
		return uint8(r.Uint32())
	})
	w := n.Op("tenon::Blocks", graph.Attributes{"format": "gguf:iq4_nl", "shape": []int{rows, depth}}, n.Constant(data))
	n.Output("y", w.Apply("Gather", n.given(list(3, -1))).MatMul(w.Transpose(1, 0)))
	newRig(t, nil, nil).load(n.Graph).agree(n.inputs, tolerance)
}

// Only products this large get the large tiles on a real GPU.
func TestLargeNarrowProducts(t *testing.T) {
	if !realGPU {
		t.Skip("it is too slow for the double")
	}
	n := newNetwork()
	for _, rows := range []int{1500, 6001} {
		n.Output(fmt.Sprint("float16 ", rows), n.some(rows, 272).MatMul(n.halves(tensor.Float16, 272, 500)))
		n.Output(fmt.Sprint("bfloat16 ", rows), n.some(rows, 272).MatMul(n.halves(tensor.BFloat16, 272, 500)))
	}
	for _, name := range []string{blocks.Q4, "gguf:q6_k"} {
		n.Output(name, n.signs(1500, 512).MatMul(n.blocks(name, 500, 512).Transpose(1, 0)))
	}
	for _, library := range []string{"false", "true"} {
		newRig(t, settings{"cublas": library}, nil).load(n.Graph).agree(n.inputs, tolerance)
	}
}

func TestOldestGPUWidensCodes(t *testing.T) {
	r, n := newDoubleRig(t, nil, settings{"CAPABILITY": "60"}), newNetwork()
	n.Output("y", n.signs(3, 64).MatMul(n.blocks(blocks.Q4, 5, 64).Transpose(1, 0)))
	r.load(n.Graph).agree(n.inputs, tolerance)
}

func TestQuantisedRowHasTheSameBitsInAnyCompany(t *testing.T) {
	const rows, columns, depth = 40, 6, 1280
	x := must(tensor.Read[float32](noise(1, 1, rows*depth)))
	x[depth], x[2*depth] = float32(math.NaN()), float32(math.Inf(1))
	for _, name := range []string{blocks.Q4, "gguf:q4_k", "gguf:q6_k"} {
		n := newNetwork()
		n.Output("y", n.Input("x", tensor.Float32, graph.Any, depth).MatMul(n.blocks(name, columns, depth).Transpose(1, 0)))
		model := newRig(t, nil, settings{"MULTIPROCESSORS": "1"}).load(n.Graph)
		last := func(count int) []float64 {
			return model.result(tensor.Map{"x": must(tensor.From(x[(rows-count)*depth:], count, depth))})
		}
		all := last(rows)
		if !math.IsNaN(all[columns]) || !math.IsNaN(all[2*columns]) {
			t.Errorf("%s: NaN and infinity give %v and %v", name, all[columns], all[2*columns])
		}
		for _, count := range []int{1, 8, 9} {
			if !slices.Equal(last(count), all[(rows-count)*columns:]) {
				t.Errorf("%s: %d rows have other bits among %d", name, count, rows)
			}
		}
	}
}

func TestBadIndexIntoCodes(t *testing.T) {
	r, n := newRig(t, nil, nil), newNetwork()
	n.Output("y", n.blocks(blocks.Q8, 5, 64).Apply("Gather", n.given(list(0, 5))))
	_, err := r.load(n.Graph).gpu.Run(t.Context(), n.inputs)
	r.wantError(err, "out of range")
	r.wantRestarts(0)
}
