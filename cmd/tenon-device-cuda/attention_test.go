package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestAttention(t *testing.T) {
	r, n := newRig(t, nil, nil), newNetwork()
	for _, features := range []int{20, 64, 70} {
		// The whole first tile of keys is hidden.
		key := 0
		mask := random(0, []int{1, 1, 1, 135}, func(*rand.Rand) float32 {
			key++
			if key <= 66 {
				return float32(math.Inf(-1))
			}
			return 0
		})
		q, k, v := n.some(1, 35, 2, features), n.some(1, 135, 2, features), n.some(1, 135, 2, features)
		n.Output(fmt.Sprint("masked ", features), n.attend(q, k, v, n.given(mask), features))
	}
	n.Output("dense mask", n.attend(n.some(2, 33, 1, 32), n.some(2, 130, 1, 32), n.some(2, 130, 1, 8), n.some(2, 1, 33, 130), 32))
	n.Output("one wide query", n.attend(n.some(2, 1, 1, 140), n.some(2, 130, 1, 140), n.some(2, 130, 1, 150), n.some(2, 1, 1, 130), 140))
	r.load(n.Graph).agree(n.inputs, tolerance)
	if !realGPU {
		r.calls().mustHave(t, "cuLaunchKernel attend32", "cuLaunchKernel attend64", "cuLaunchKernel attend128", "cuLaunchKernel attendFew128")
	}
}

func list(elements ...int64) *tensor.Tensor { return must(tensor.From(elements, len(elements))) }

// result runs a graph with one output on the GPU.
func (p pair) result(inputs tensor.Map) []float64 {
	return take(must(p.gpu.Run(p.Context(), inputs))["y"])
}

func TestPackedRows(t *testing.T) {
	const tokens = 180
	r, n := newRig(t, nil, nil), newNetwork()
	offsets, bias := n.given(list(0, 0, 1, 140, 140, 177, tokens, tokens)), n.some(3, 9)
	q, k, v := n.some(tokens, 3, 16), n.some(tokens, 1, 16), n.some(tokens, 1, 20)
	n.Output("causal", n.Op("tenon::PackedAttention", graph.Attributes{"causal": true}, q, k, v, offsets))
	n.Output("window", n.Op("tenon::PackedAttention", graph.Attributes{"window": 20}, q, k, v, offsets, bias))
	for _, fold := range []string{"sum", "mean", "max"} {
		n.Output(fold, n.Op("tenon::ReduceRows", graph.Attributes{"reduction": fold}, n.some(tokens, 70), offsets))
	}
	model := r.load(n.Graph)
	// The third run replays a graph.
	for _, cuts := range [][]int64{{0, 1, 140, 140, 177, tokens}, {9, 20, 30, 40, 50, 60}, {0, 0, 0, 65, 66, 100}} {
		n.inputs["input0"] = list(slices.Concat([]int64{0}, cuts, []int64{tokens})...)
		model.agree(n.inputs, tolerance)
	}
	n.inputs["input0"] = list(0, 1, 2, math.MinInt64, math.MaxInt64, 5, 6, tokens)
	_, err := model.gpu.Run(t.Context(), n.inputs)
	r.wantError(err, "row offsets")
	r.wantRestarts(0)
}

// pagedRig attends, with three heads, to one group's pages of 32 tokens.
type pagedRig struct {
	pair
	pages    *tensor.Tensor
	queries  []float32
	features int
}

// longest is the length of the row whose last page is 0 and has NaN in its unused slots.
const longest = 300

func newPagedRig(t *testing.T, processors string, dtype tensor.DType, features, window int) pagedRig {
	const pages, pageTokens = 10, 32
	g := graph.New()
	g.Output("y", g.Op("tenon::PagedAttention", graph.Attributes{"causal": true, "window": window},
		g.Input("q", tensor.Float32, graph.Any, 3, features), g.Input("pages", dtype, pages, 1, 1, 2, pageTokens, features),
		g.Input("table", tensor.Int64, graph.Any, graph.Any), g.Input("offsets", tensor.Int64, graph.Any), g.Input("lengths", tensor.Int64, graph.Any)))
	stored := must(tensor.Read[float32](noise(1, 1, pages*2*pageTokens*features)))
	for token := longest % pageTokens; token < pageTokens; token++ {
		for feature := range features {
			stored[feature*pageTokens+token], stored[(pageTokens+token)*features+feature] = float32(math.NaN()), float32(math.NaN())
		}
	}
	return pagedRig{
		newRig(t, nil, settings{"MULTIPROCESSORS": processors}).load(g),
		must(must(tensor.From(stored, pages, 1, 1, 2, pageTokens, features)).Convert(dtype)),
		must(tensor.Read[float32](noise(2, 1, longest*3*features))), features,
	}
}

// step has a row for each run of positions [first, end), all in the same pages. Its table is
// so wide, and entries past a row's length are -1.
func (p pagedRig) step(width int, runs ...[2]int) tensor.Map {
	var q []float32
	var table, lengths []int64
	offsets := []int64{0}
	for i, run := range runs {
		q = append(q, p.queries[run[0]*3*p.features:run[1]*3*p.features]...)
		offsets, lengths = append(offsets, offsets[i]+int64(run[1]-run[0])), append(lengths, int64(run[1]))
		table = append(table, slices.Repeat([]int64{-1}, width)...)
		copy(table[i*width:], []int64{4, 9, 1, 7, 3, 8, 2, 6, 5, 0}[:(run[1]+31)/32])
	}
	return tensor.Map{
		"q": must(tensor.From(q, len(q)/3/p.features, 3, p.features)), "pages": p.pages,
		"table": must(tensor.From(table, len(runs), width)), "offsets": list(offsets...), "lengths": list(lengths...),
	}
}

// On the double, a slice of a prompt is not split if there is one multiprocessor, and a lone token is.
func TestPagedQueryHasTheSameBitsInAnyCompany(t *testing.T) {
	for _, c := range []struct {
		dtype            tensor.DType
		features, window int
	}{{tensor.Float16, 64, 0}, {tensor.Float32, 18, 150}, {tensor.Float16, 72, 100}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			p := newPagedRig(t, "1", c.dtype, c.features, c.window)
			prompt := p.step(10, [2]int{longest - 50, longest}, [2]int{0, 0}, [2]int{0, 3})
			p.agree(prompt, tolerance)
			want, size := p.result(prompt), 3*c.features
			for _, position := range []int{255, 256, longest - 1} {
				got := p.result(p.step(16, [2]int{position, position + 1}, [2]int{4, 5}))
				if !slices.Equal(got[:size], want[(position-longest+50)*size:][:size]) {
					t.Errorf("position %d has other bits when it is decoded", position)
				}
			}
			if !realGPU {
				p.calls().mustHave(t, "cuLaunchKernel attendFew", "cuLaunchKernel joinSplits")
			}
		})
	}
}
