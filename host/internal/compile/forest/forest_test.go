package forest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var awkward = []float64{math.Inf(-1), -1, 0, 0.5, 1, math.Inf(1), math.NaN()}

// grow appends a random tree, and returns its root.
func grow(r *rand.Rand, nodes *[]Node, depth, features int, branch func() Node) int {
	at := len(*nodes)
	*nodes = append(*nodes, Node{Leaf: true, Votes: []Vote{{r.IntN(2), float64(r.IntN(19) - 9)}}})
	if depth > 0 && r.IntN(12) > 0 {
		n := branch()
		n.Feature, n.True, n.False = r.IntN(features), grow(r, nodes, depth-1, features, branch), grow(r, nodes, depth-1, features, branch)
		(*nodes)[at] = n
	}
	return at
}

// plainVote walks one tree as ONNX describes it.
func plainVote(nodes []Node, at int, row []float64) Vote {
	n := nodes[at]
	if n.Leaf {
		return n.Votes[0]
	}
	x, t := row[n.Feature], n.Threshold
	if []bool{x <= t, x < t, x >= t, x > t, x == t, x != t, slices.Contains(n.Members, x)}[n.Mode] || n.MissingIsTrue && math.IsNaN(x) {
		return plainVote(nodes, n.True, row)
	}
	return plainVote(nodes, n.False, row)
}

func TestScoreMatchesAPlainWalk(t *testing.T) {
	const width, trees = 3, 5
	r := rand.New(rand.NewPCG(1, 2))
	number := func() float64 { return awkward[r.IntN(len(awkward))] }
	for round := range 400 {
		var nodes []Node
		var roots []int
		for range trees {
			roots = append(roots, grow(r, &nodes, 3, width, func() Node {
				return Node{Mode: Mode(r.IntN(7)), Threshold: number(), Members: []float64{1, -1}, MissingIsTrue: r.IntN(2) == 0}
			}))
		}
		f, err := New(nodes, roots, 2, Aggregate(round%4))
		if err != nil {
			t.Fatal(err)
		}
		x := make([]float64, width*(1+r.IntN(40)))
		for i := range x {
			x[i] = number()
		}
		got := make([]float64, len(x)/width*2)
		Score(f, x, width, got)
		for i, score := range got {
			var weights []float64
			sum, want := 0.0, 0.0
			for _, root := range roots {
				if v := plainVote(nodes, root, x[i/2*width:]); v.Target == i%2 {
					weights, sum = append(weights, v.Weight), sum+v.Weight
				}
			}
			if len(weights) > 0 {
				want = []float64{sum / trees, sum, slices.Min(weights), slices.Max(weights)}[round%4]
			}
			if score != want {
				t.Fatalf("round %d: score %d is %v, want %v", round, i, score, want)
			}
		}
	}
}

func BenchmarkScore(b *testing.B) {
	const width = 20
	r := rand.New(rand.NewPCG(1, 2))
	var nodes []Node
	var roots []int
	for range 100 {
		roots = append(roots, grow(r, &nodes, 12, width, func() Node { return Node{Threshold: r.Float64()} }))
	}
	f, err := New(nodes, roots, 2, Sum)
	if err != nil {
		b.Fatal(err)
	}
	x, scores := make([]float32, Batch*width), make([]float64, Batch*2)
	for i := range x {
		x[i] = r.Float32()
	}
	for b.Loop() {
		Score(f, x, width, scores)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*Batch*len(roots)), "ns/walk")
}
