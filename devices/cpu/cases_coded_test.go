package cpu_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/internal/blocks"
	"github.com/tenon-runtime/tenon/plugins"
)

// scalePlaces says where a block of each regular format has its float16s.
var scalePlaces = map[string][]int{
	"q4_0": {0}, "q4_1": {0, 2}, "q5_0": {0}, "q5_1": {0, 2}, "q8_0": {0},
	"q2_k": {80, 82}, "q3_k": {108}, "q4_k": {0, 2}, "q5_k": {0, 2}, "q6_k": {208},
}

func anyByte(i int) float64 { return math.Floor(128 + 128*noise(i)) }

// blocksOf returns weights whose scales are of either sign and near 2⁻⁷, and whose other bytes are given.
func blocksOf(format string, cols, depth int, other func(i int) float64) tensor {
	f := blocks.Formats["gguf:"+format]
	return of(abi.Uint8, cols, depth/f.Elements*f.Bytes).with(func(i int) float64 {
		if slices.Contains(scalePlaces[format], i%f.Bytes-1) {
			return float64(int(anyByte(i))&0x83 | 0x20)
		}
		return other(i)
	}).fixed()
}

// unrounded returns floats that rounding to 8 bits leaves as they are, in a different unit for each run.
func unrounded(dims ...int) tensor {
	return f32(dims...).with(func(i int) float64 {
		code := math.Round(63 * noise(i))
		if run := i / simd.Run; i%simd.Run/2 == run%(simd.Run/2) { // one pair of each run holds its extreme
			code = float64(126 * (i % 2) * (run%2*2 - 1))
		}
		return code * float64(1+i/simd.Run%5) / 256
	})
}

func quantizedMatMul(format string, a, w tensor) testCase {
	dims := append(slices.Clone(a.Dims[:len(a.Dims)-1]), w.Dims[0])
	return newCase(fmt.Sprint(format, " of ", w.dtype, a.Dims, w.Dims[0]), abi.QuantizedMatMul{Format: "gguf:" + format}, f32(dims...), a, w)
}

func quantizedGather(format string, w tensor, depth int) testCase {
	picks := of(abi.Int64, 3, 2).cycling(0, 18, -1, 15, 16, -19).permuted(1, 0)
	return newCase(fmt.Sprint("rows of ", format, w.dtype), abi.QuantizedGather{Format: "gguf:" + format}, f32(2, 3, depth), w, picks)
}

func codedCases() (cases []testCase) {
	for _, format := range slices.Sorted(maps.Keys(scalePlaces)) {
		for _, rows := range []int{1, 2, 3, 8, 11} { // every tile: broad, narrow and ragged
			cases = append(cases, quantizedMatMul(format, unrounded(rows, 512), blocksOf(format, 83, 512, anyByte)))
		}
		cases = append(cases, quantizedMatMul(format, unrounded(1, 512), blocksOf(format, 144, 512, anyByte)).then(abi.Add, f32(144)))
		greatest := func(int) float64 { return map[bool]float64{true: 0x7F, false: 0xFF}[format == "q8_0"] }
		cases = append(cases, quantizedGather(format, blocksOf(format, 19, 512, anyByte), 512),
			// These come the nearest to overflowing 16 bits.
			quantizedMatMul(format, f32(2, 256).cycling(1), blocksOf(format, 16, 256, greatest)),
			quantizedMatMul(format, f32(2, 256).cycling(-1, 0), blocksOf(format, 16, 256, greatest)))
	}
	for _, format := range []string{"q4_0", "q8_0"} {
		for _, w := range []tensor{f32(19, 64), f32(64, 19).permuted(1, 0), halvesOf(abi.Float16, 19, 64), halvesOf(abi.BFloat16, 64, 19).permuted(1, 0)} {
			cases = append(cases, quantizedMatMul(format, unrounded(2, 3, 64), w.fixed()), quantizedGather(format, w.fixed(), 64))
		}
	}
	w := blocksOf("q4_0", 48, 64, anyByte)
	return slices.Concat(cases, []testCase{
		quantizedMatMul("q4_0", unrounded(1, 64), blocksOf("q4_0", 1000, 64, anyByte)).then(abi.Add, f32(1000)),
		quantizedMatMul("q8_0", unrounded(70, 1056), blocksOf("q8_0", 70, 1056, anyByte)),
		quantizedMatMul("q4_0", f32(64, 3, 2).cycling(1, 0, -1, -1, 0).permuted(2, 1, 0), w),
		quantizedMatMul("q4_0", f32(2, 64).cycling(0), w),
		quantizedMatMul("q4_0", unrounded(3, 64), w).spoiled(0, nan, 70),
	}, withEpilogues(quantizedMatMul("q4_0", unrounded(2, 5, 64), w)), withEpilogues(quantizedMatMul("q4_0", unrounded(1, 1, 64), blocksOf("q4_0", 21, 64, anyByte))))
}

func TestEveryRegularFormatHasCasesAndTiles(t *testing.T) {
	for name, f := range blocks.Formats {
		if _, tested := scalePlaces[strings.TrimPrefix(name, "gguf:")]; tested != (f.Bits > 0) {
			t.Errorf("%s has codes of %d bits, and whether it has cases is %t", name, f.Bits, tested)
		}
		for _, tier := range simd.Tiers() {
			layout := simd.CodeLayout{Bits: f.Bits, Group: f.Group, Multiples: f.Groups() > 1, Offsets: f.HasOffsets}
			if f.Bits > 0 && tier.Coded.Tiles != nil && tier.Coded.Tiles[layout] == nil {
				t.Errorf("%s has no tiles for %s", tier.Name, name)
			}
		}
	}
}

func (c testCase) result(t *testing.T, tier string, threads int) []byte {
	device := newDevice(t, tier, threads)
	job := c.job(t, device, false)
	must(0, newStream(t, device, abi.Normal).Run(job))(t)
	return job.Binding.Calls[0].Outputs[0].Data
}

func TestRoundingMovesNoElementByMoreThanItMay(t *testing.T) {
	const rows, depth = 50, 2 * simd.Run
	value := func(i int) float64 { return noise(i) * math.Exp2(float64(i/simd.Run-rows)) }
	identity := f32(depth, depth).with(func(i int) float64 { return map[bool]float64{true: 127}[i%(depth+1) == 0] })
	c := quantizedMatMul("q8_0", f32(rows, depth).with(value), identity.fixed())
	onEachTier(t, func(t *testing.T, tier *simd.Tier) {
		for i, y := range abi.Elements[float32](c.result(t, tier.Name, 1)) {
			greatest := 0.0
			for k := range simd.Run {
				greatest = max(greatest, math.Abs(value(i/simd.Run*simd.Run+k)))
			}
			if got := float64(y) / 127; !(math.Abs(got-value(i)) <= greatest/126) {
				t.Fatalf("element %d is %g, want %g in a run up to %g", i, got, value(i), greatest)
			}
		}
	})
}

func TestARowOfAProductHasTheSameBitsInAnyCompany(t *testing.T) {
	const depth, last = 1280, 40
	// from returns the rows from one up to the last, whose elements do not depend on where they start.
	from := func(first, cols int) tensor {
		return f32(last-first, cols).with(func(i int) float64 { return noise(first*cols + i) })
	}
	products := map[string]func(a tensor, cols int) testCase{
		"float32":  func(a tensor, cols int) testCase { return matMul("", a, f32(depth, cols).with(noise).fixed()) },
		"bfloat16": func(a tensor, cols int) testCase { return mixedMatMul(a, halvesOf(abi.BFloat16, depth, cols)) },
		"ONNX's blocks, with a bias": func(a tensor, cols int) testCase {
			c := blockMatMul(a, bytesOf(abi.Uint4, depth, cols).fixed(), 32)
			c.inputs[2] = c.inputs[2].with(noise)
			return c.then(abi.Add, f32(cols).with(noise))
		},
	}
	for _, format := range []string{"q4_0", "q8_0", "q4_k", "q6_k"} {
		products[format] = func(a tensor, cols int) testCase {
			return quantizedMatMul(format, a, blocksOf(format, cols, depth, anyByte))
		}
	}
	onEachTier(t, func(t *testing.T, tier *simd.Tier) {
		for name, product := range products {
			for _, cols := range []int{144, 35} {
				var alone []byte
				for _, rows := range []int{1, 2, 3, 7, last} {
					c := product(from(last-rows, depth), cols).then(abi.Add, from(last-rows, cols)).then(abi.Silu)
					y := c.result(t, tier.Name, 1+rows%3)[(rows-1)*cols*simd.Float:]
					if rows == 1 {
						alone = y
					} else if !bytes.Equal(y, alone) {
						t.Errorf("%s with %d columns: a row differs among %d", name, cols, rows)
					}
				}
			}
		}
	})
}

// The last of these rows is left alone in its block, and the blocks are five panels wide.
func TestALoneLastRowTakesBroadTilesOnlyWhereThePackHasThem(t *testing.T) {
	const rows, cols, threads = 17*72 + 1, 320, 16
	row, w := unrounded(1, simd.Run), blocksOf("q4_0", cols, simd.Run, anyByte)
	onEachTier(t, func(t *testing.T, tier *simd.Tier) {
		all := quantizedMatMul("q4_0", row.to(rows, simd.Run), w).result(t, tier.Name, threads)
		if size := cols * simd.Float; !bytes.Equal(all[:size], all[len(all)-size:]) {
			t.Error("equal rows give different results")
		}
	})
}

func TestATiedTableIsGatheredFromTheProductsPack(t *testing.T) {
	const tokens, depth = 70, 24
	onEachTier(t, func(t *testing.T, tier *simd.Tier) {
		for _, table := range []tensor{f32(tokens, depth).with(noise), halvesOf(abi.BFloat16, tokens, depth)} {
			product := matMul("", f32(1, depth), table.permuted(1, 0).fixed())
			if table.dtype != abi.Float32 {
				product.primitive = abi.MixedMatMul{}
			}
			gather := newCase("", abi.Gather{}, of(table.dtype, 4, depth), table.fixed(), of(abi.Int64, 4).cycling(3, 69, -54, 64))
			program, binding := gather.bind(t, false)
			head, _ := product.bind(t, false)
			head.Nodes[0].Inputs[1].Buffer = 0 // the table
			program.Nodes = append(program.Nodes, head.Nodes[0])

			device := newDevice(t, tier.Name, 1)
			prepared := must(device.Prepare(program))(t)
			t.Cleanup(prepared.Release)
			clear(program.Buffers[0].Region.Data)
			must(0, newStream(t, device, abi.Normal).Run(&plugins.Job{Program: prepared, Binding: binding, Monitor: &monitor{}}))(t)
			agree(t, binding.Calls[0].Outputs[0], gather.reference(t))
		}
	})
}

func BenchmarkCodedWeights(b *testing.B) {
	var cases []testCase
	for _, size := range [][3]int{{1, 576, 1536}, {1, 1536, 576}, {8, 576, 1536}, {512, 576, 1536}, {128, 384, 384}, {128, 3072, 768}} {
		a, depth, cols := f32(size[0], size[1]), size[1], size[2]
		cases = append(cases, matMul("float32", a, f32(depth, cols).fixed()), mixedMatMul(a, halvesOf(abi.BFloat16, depth, cols)))
		for _, format := range []string{"q8_0", "q4_0", "q5_0", "q4_k", "q6_k"} {
			if depth%blocks.Formats["gguf:"+format].Elements == 0 {
				cases = append(cases, quantizedMatMul(format, a, blocksOf(format, cols, depth, anyByte)))
			}
		}
	}
	benchmark(b, cases...)
}
