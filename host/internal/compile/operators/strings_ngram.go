package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() {
	define("TfIdfVectorizer", tfIdfVectorizer, "max_gram_length", "max_skip_count", "min_gram_length", "mode",
		"ngram_counts", "ngram_indexes", "pool_int64s", "pool_strings", "weights")
}

// ngrams is a trie of the n-grams that are counted. Its root is state 0.
type ngrams struct {
	next map[ngramEdge]int
	// columns has, for each state, its place in the output or −1.
	columns                        []int
	width, shortest, longest, skip int
}

type ngramEdge struct{ state, token int }

func tfIdfVectorizer(n *node) *ir.Tensor {
	n.Require("max_gram_length", "max_skip_count", "min_gram_length", "mode", "ngram_counts", "ngram_indexes")
	x, pool := mlFeatures(n), mlList(n, "pool_strings", "pool_int64s")
	if widest(x.DType) != pool.DType {
		ir.Fail("its pool is %v, and its input is %v", pool.DType, x)
	}
	grams := lower.Once(n, func() *ngrams { return newNgrams(n, pool) })
	y := grams.countRows(n, x).Reshape(ir.With(n.In(0).Shape, n.In(0).Rank()-1, dim.Const(grams.width))...)
	mode := n.Choice("mode", "TF", "IDF", "TFIDF")
	if mode == "IDF" {
		y = y.Min(y.Like(1))
	}
	if weights := mlFloats(n, "weights"); mode != "TF" && weights.Len() != dim.Zero {
		y = y.Mul(weights.Expand(y.Shape...))
	}
	return y
}

func (g *ngrams) countRows(n *node, x *ir.Tensor) *ir.Tensor {
	shape := []dim.Expr{x.Dim(0), dim.Const(g.width)}
	if from, _ := x.Base().Op.(ir.HostStep); from.Filler != nil && !slices.Contains(n.TextList("pool_strings"), *from.Filler) {
		step := ir.RowWiseStep(1, x) // and a tokenizer's padding is in no n-gram
		step.Mask, step.Routes[0][1] = 0, ir.Route{To: -1, Masked: true}
		return n.HostStep(step, abi.Float32, shape, x)
	}
	return rowsOnHost(n, x, 1, abi.Float32, shape, func(rt lower.Runtime, x *value.Tensor) *value.Tensor {
		counts, tokens := rt.New(abi.Float32, x.Dims[0], g.width), codesOf(x.View())
		for row := range x.Dims[0] {
			rt.Poll()
			g.count(tokens[row*x.Dims[1]:][:x.Dims[1]], abi.Elements[float32](counts.Bytes())[row*g.width:])
		}
		return counts
	})
}

func newNgrams(n *node, pool *ir.Tensor) *ngrams {
	g := &ngrams{
		next: map[ngramEdge]int{}, columns: []int{-1},
		shortest: n.Int("min_gram_length", 0), longest: n.Int("max_gram_length", 0), skip: n.Int("max_skip_count", 0),
	}
	view, _ := pool.ConstantView()
	tokens, columns := codesOf(view), n.IntList("ngram_indexes")
	starts := append(n.IntList("ngram_counts"), len(tokens))
	if len(columns) == 0 || slices.Min(columns) < 0 || starts[0] < 0 || !slices.IsSorted(starts) || g.skip < 0 {
		ir.Fail("its ngram_indexes, ngram_counts or max_skip_count are out of range")
	}
	g.width = slices.Max(columns) + 1
	for length := 1; length < len(starts); length++ {
		for gram := range slices.Chunk(tokens[starts[length-1]:starts[length]], length) {
			if len(gram) != length || len(columns) == 0 {
				ir.Fail("its pool does not fit its ngram_counts and ngram_indexes")
			}
			g.add(gram, columns[0])
			columns = columns[1:]
		}
	}
	return g
}

func (g *ngrams) add(gram []int, column int) {
	state := 0
	for _, token := range gram {
		edge := ngramEdge{state, token}
		if g.next[edge] == 0 {
			g.next[edge], g.columns = len(g.columns), append(g.columns, -1)
		}
		state = g.next[edge]
	}
	g.columns[state] = column
}

func (g *ngrams) count(tokens []int, counts []float32) {
	for skip := range min(g.skip, len(tokens)) + 1 {
		for start := range tokens {
			for at, state, length := start, 0, 1; at < len(tokens) && length <= g.longest; at, length = at+skip+1, length+1 {
				if state = g.next[ngramEdge{state, tokens[at]}]; state == 0 {
					break
				}
				// A single token is the same n-gram whatever is skipped.
				if column := g.columns[state]; column >= 0 && length >= g.shortest && (length > 1 || skip == 0) {
					counts[column]++
				}
			}
		}
	}
}
