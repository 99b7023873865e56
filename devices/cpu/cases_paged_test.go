package cpu_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

const pageTokens = 32

// pagedHeads is the dtype of some pages, the heads of queries, those of keys, and their size.
type pagedHeads struct {
	dtype                abi.DType
	heads, groups, depth int
}

// sequence is a row of paged attention: its queries, and its keys.
type sequence struct{ queries, length int }

func (h pagedHeads) pages(count int) tensor {
	pages := of(h.dtype, count, 2, h.groups, 2, pageTokens, h.depth)
	if h.dtype == abi.Float16 { // from 1/16 to 1, of either sign
		return pages.with(func(i int) float64 { return float64(0x2c00 + i*i%4093 | i*7/5&1<<15) })
	}
	return pages
}

// attention gives the rows pages from the last down.
func (h pagedHeads) attention(p abi.PackedAttention, rows ...sequence) testCase {
	p.Scale = 1 / math.Sqrt(float64(h.depth))
	var queries []int
	var lengths []float64
	for _, row := range rows {
		queries, lengths = append(queries, row.queries), append(lengths, float64(row.length))
	}
	offsets, tokens := rowsOf(queries...)
	width := (int(slices.Max(lengths)) + pageTokens - 1) / pageTokens
	count := len(rows) * width
	c := newCase(fmt.Sprintf("paged attention %v %+v %v", h, p, rows), abi.PagedAttention{PackedAttention: p, Layer: 1},
		f32(tokens, h.heads, h.depth), f32(tokens, h.heads, h.depth).strided((h.heads+2*h.groups)*h.depth, h.depth, 1), h.pages(count),
		of(abi.Int64, len(rows), width).with(func(i int) float64 { return float64(count - 1 - i) }), offsets, of(abi.Int64, len(rows)).cycling(lengths...))
	if p.Biased {
		c.inputs = append(c.inputs, f32(h.heads, 41).with(func(i int) float64 { return math.Sin(float64(i)) }))
	}
	return c
}

func (h pagedHeads) store(tokens int) testCase {
	fresh, pages := f32(tokens, h.groups, h.depth), h.pages(4)
	slots := of(abi.Int64, tokens).with(func(i int) float64 { return float64((i*37 + 127) % 128) })
	transposed := f32(h.depth, h.groups, tokens).permuted(2, 1, 0)
	return newCase(fmt.Sprint("store pages ", h, tokens), abi.StorePages{Layer: 1}, pages, pages, fresh, transposed, slots).onto(0)
}

func pagedCases() (cases []testCase) {
	for _, dtype := range []abi.DType{abi.Float32, abi.Float16} {
		for _, p := range packedForms {
			cases = append(cases,
				pagedHeads{dtype, 1, 1, 16}.attention(p, sequence{1, 1}),
				pagedHeads{dtype, 6, 2, 64}.attention(p, sequence{1, 600}, sequence{0, 9}, sequence{3, 257}),
				pagedHeads{dtype, 7, 1, 80}.attention(p, sequence{45, 290}, sequence{33, 33}))
		}
		cases = append(cases,
			pagedHeads{dtype, 2, 2, 32}.attention(abi.PackedAttention{}, sequence{100, 7}),
			pagedHeads{dtype, 128, 1, 512}.attention(abi.PackedAttention{}, sequence{2, 40}),
			pagedHeads{dtype, 4, 2, 6}.attention(abi.PackedAttention{Causal: true}, sequence{5, 40}).untuned(),
			pagedHeads{dtype, 1, 1, 5}.store(1), pagedHeads{dtype, 3, 3, 80}.store(100))
	}
	for _, p := range []abi.Rotate{{}, {Interleaved: true}} {
		cases = append(cases,
			newCase(fmt.Sprint("rotate ", p), p, f32(70, 9, 64), f32(70, 9, 64).strided(960, 64, 1), f32(70, 32), f32(70, 32)),
			newCase(fmt.Sprint("rotate part ", p), p, f32(3, 2, 7), f32(7, 2, 3).permuted(2, 1, 0), f32(2, 3).permuted(1, 0), f32(2).to(3, 2)))
	}
	return cases
}

func TestAPagedQueryHasTheSameBitsHoweverItIsBatched(t *testing.T) {
	const length, tokens = 530, 70 // the last queries of the row lie on both sides of a chunk's end
	onEachTier(t, func(t *testing.T, tier *simd.Tier) {
		// results returns those of the row's queries from one position to another, among other rows.
		results := func(threads int) func(h pagedHeads, p abi.PackedAttention, from, to int, others ...sequence) []byte {
			device := newDevice(t, tier.Name, threads)
			stream := newStream(t, device, abi.Normal)
			return func(h pagedHeads, p abi.PackedAttention, from, to int, others ...sequence) []byte {
				c := h.attention(p, append([]sequence{{to - from, to}}, others...)...)
				skipped := from * c.inputs[0].Strides[0]
				c.inputs[0] = c.inputs[0].with(func(i int) float64 { return 3 * math.Sin(float64(skipped+i)) })
				c.inputs[1] = h.pages(3)
				if h.dtype == abi.Float32 {
					c.inputs[1] = c.inputs[1].with(func(i int) float64 { return math.Cos(float64(i * i)) })
				}
				width := c.inputs[2].Dims[1]
				c.inputs[2] = c.inputs[2].with(func(i int) float64 { return float64(i % width % 3) })
				job := c.job(t, device, false)
				must(0, stream.Run(job))(t)
				return job.Binding.Calls[0].Outputs[0].Data[:(to-from)*h.heads*h.depth*simd.Float]
			}
		}
		one, three := results(1), results(3)
		for _, h := range []pagedHeads{{abi.Float32, 6, 2, 32}, {abi.Float16, 3, 1, 64}, {abi.Float16, 1, 1, 16}} {
			for _, p := range []abi.PackedAttention{{Causal: true}, {Causal: true, Window: 270, Biased: true}, {Causal: true, Window: 5}} {
				whole := one(h, p, length-tokens, length)
				var decoded, sliced []byte
				for position := length - tokens; position < length; position++ {
					decoded = append(decoded, three(h, p, position, position+1)...)
				}
				for position := length - tokens; position < length; position += 7 {
					sliced = append(sliced, three(h, p, position, position+7, sequence{1, 700}, sequence{9, 9})...)
				}
				if !bytes.Equal(whole, decoded) || !bytes.Equal(whole, sliced) {
					t.Errorf("%v %+v: the bits depend on the slices", h, p)
				}
			}
		}
	})
}

func BenchmarkPagedAttention(b *testing.B) {
	var cases []testCase
	for _, dtype := range []abi.DType{abi.Float32, abi.Float16} {
		for _, row := range []sequence{{1, 16}, {1, 2048}, {512, 512}} {
			c := pagedHeads{dtype, 9, 3, 64}.attention(abi.PackedAttention{Causal: true}, row)
			c.name = fmt.Sprintf("%v %d of %d", dtype, row.queries, row.length)
			cases = append(cases, c)
		}
	}
	benchmark(b, cases...)
}
