package cpu_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// rowsOf returns the offsets of rows of the given lengths, and the number of tokens.
func rowsOf(lengths ...int) (offsets tensor, tokens int) {
	list := []float64{0}
	for _, length := range lengths {
		tokens += length
		list = append(list, float64(tokens))
	}
	return of(abi.Int64, len(list)).cycling(list...), tokens
}

// packedHeads is the heads of queries, those of keys and values, and the columns of each.
type packedHeads struct{ heads, groups, depth, width int }

// attention has q, k and v strided as in the output of one product.
func (h packedHeads) attention(p abi.PackedAttention, lengths ...int) testCase {
	p.Scale = 1 / math.Sqrt(float64(h.depth))
	offsets, tokens := rowsOf(lengths...)
	part := func(heads, cols int) tensor {
		return f32(tokens, heads, cols).strided(h.heads*h.depth+h.groups*(h.depth+h.width), cols, 1)
	}
	c := newCase(fmt.Sprintf("packed attention %v %+v %v", h, p, lengths), p, f32(tokens, h.heads, h.width),
		part(h.heads, h.depth), part(h.groups, h.depth), part(h.groups, h.width), offsets)
	if p.Biased {
		c.inputs = append(c.inputs, f32(h.heads, 41).with(func(i int) float64 { return math.Sin(float64(i)) }))
	}
	return c
}

func reduceRows(f abi.Func, cols int, lengths ...int) testCase {
	offsets, tokens := rowsOf(lengths...)
	return newCase(fmt.Sprint("reduce rows ", f, cols, lengths), abi.ReduceRows{Func: f}, f32(len(lengths), cols), f32(tokens, cols), offsets)
}

var packedForms = []abi.PackedAttention{
	{}, {Causal: true}, {Window: 5}, {Biased: true}, {Causal: true, Window: 270, Biased: true}, {Window: math.MaxInt},
}

func packedCases() (cases []testCase) {
	for _, p := range packedForms {
		transposed := packedHeads{4, 2, 9, 10}.attention(p, 20, 3, 50)
		transposed.name += " transposed"
		for i, x := range transposed.inputs[:3] {
			transposed.inputs[i] = f32(x.Dims[2], x.Dims[1], x.Dims[0]).permuted(2, 1, 0)
		}
		cases = append(cases, transposed,
			packedHeads{1, 1, 1, 1}.attention(p, 1),
			packedHeads{3, 3, 32, 32}.attention(p, 0, 1, 7, 8, 12, 0, 16, 17, 33, 65, 0),
			packedHeads{6, 2, 9, 70}.attention(p, 5, 40, 23),
			packedHeads{2, 1, 5, 3}.attention(p, 3, 530, 257),
			packedHeads{2, 1, 700, 530}.attention(p, 70))
	}
	for _, f := range []abi.Func{abi.Add, abi.Mean, abi.Max} {
		cases = append(cases, reduceRows(f, 1, 1), reduceRows(f, 5, 0, 0), reduceRows(f, 37, 0, 3, 1, 0, 600, 257), reduceRows(f, 2100, 2, 30))
	}
	return cases
}

func TestAPackedRowIgnoresTheOthers(t *testing.T) {
	makers := []func(lengths ...int) testCase{func(lengths ...int) testCase { return reduceRows(abi.Mean, 100, lengths...) }}
	for _, p := range packedForms {
		makers = append(makers, func(lengths ...int) testCase { return packedHeads{4, 2, 16, 24}.attention(p, lengths...) })
	}
	onEachTier(t, func(t *testing.T, tier *simd.Tier) {
		// result runs a batch in which every row but one is NaN, and returns what that one gives.
		result := func(t *testing.T, threads int) func(c testCase, row, first, length int) []byte {
			device := newDevice(t, tier.Name, threads)
			stream := newStream(t, device, abi.Normal)
			return func(c testCase, row, first, length int) []byte {
				for i, x := range c.inputs {
					if x.dtype == abi.Int64 {
						break
					}
					c.inputs[i] = x.with(func(at int) float64 {
						if at -= first * x.Strides[0]; at >= 0 && at < length*x.Strides[0] {
							return math.Sin(float64(at * (i + 1)))
						}
						return nan
					})
				}
				job := c.job(t, device, false)
				must(0, stream.Run(job))(t)
				if _, pools := c.primitive.(abi.ReduceRows); pools {
					first, length = row, 1
				}
				size := c.output.Strides[0] * simd.Float
				return job.Binding.Calls[0].Outputs[0].Data[first*size:][:length*size]
			}
		}
		alone, among := result(t, 1), result(t, 3)
		for _, makeCase := range makers {
			for _, length := range []int{1, 13, 61, 300} {
				c := makeCase(length)
				if !bytes.Equal(alone(c, 0, 0, length), among(makeCase(7, 0, 90, length, 30), 3, 97, length)) {
					t.Errorf("%s changes among other rows", c.name)
				}
			}
		}
	})
}

func TestBadRowOffsetsAreADataError(t *testing.T) {
	device := newDevice(t, "", 2)
	stream := newStream(t, device, abi.Normal)
	for _, offsets := range [][]float64{{1, 2, 80}, {0, -1, 80}, {0, 81, 80}, {0, 2, 79}, {0, 2, 1 << 62}, {-1 << 63, 2, 80}} {
		for _, c := range []testCase{packedHeads{2, 2, 32, 32}.attention(packedForms[0], 2, 78), reduceRows(abi.Max, 64, 2, 78)} {
			c.inputs[len(c.inputs)-1] = of(abi.Int64, 3).cycling(offsets...)
			if err := stream.Run(c.job(t, device, false)); !errors.As(err, new(abi.DataError)) {
				t.Errorf("%s with the offsets %v: got %v", c.name, offsets, err)
			}
		}
	}
}

func BenchmarkPackedAttention(b *testing.B) {
	random, sentences := rand.New(rand.NewPCG(1, 2)), make([]int, 256)
	for i := range sentences {
		sentences[i] = 5 + random.IntN(56)
	}
	named := func(name string, h packedHeads, p abi.PackedAttention, lengths ...int) testCase {
		c := h.attention(p, lengths...)
		c.name = name
		return c
	}
	small, base, plain := packedHeads{12, 12, 32, 32}, packedHeads{12, 12, 64, 64}, abi.PackedAttention{}
	benchmark(b,
		named("1x12", small, plain, 12),
		named("64x5", small, plain, slices.Repeat([]int{5}, 64)...),
		named("16 sentences", small, plain, sentences[:16]...),
		named("256 sentences", small, plain, sentences...),
		named("16 biased", base, abi.PackedAttention{Biased: true}, sentences[:16]...),
		named("1x512", base, plain, 512),
		named("512 causal", packedHeads{9, 3, 64, 64}, abi.PackedAttention{Causal: true}, 512),
		named("8192 window", base, abi.PackedAttention{Window: 64}, 8192),
		named("1x8192", packedHeads{2, 2, 64, 64}, plain, 8192))
}
