package forest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
)

var awkward = []float64{math.Inf(-1), -1, math.Copysign(0, -1), 0, 5e-324, 0.5, 1, math.Inf(1), math.NaN()}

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

func score[T float32 | float64](f *Forest, x []T, width int, y []float64, threads int) {
	in := abi.View{DType: abi.Float64, Data: abi.Bytes(x), Layout: abi.Dense(len(x)/width, width)}
	if _, single := any(x).([]float32); single {
		in.DType = abi.Float32
	}
	Score(context.Background(), f, nil, in, abi.View{DType: abi.Float64, Data: abi.Bytes(y)}, threads)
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
	const width, trees = 3, 11
	r := rand.New(rand.NewPCG(1, 2))
	number := func() float64 { return awkward[r.IntN(len(awkward))] }
	for round := range 400 {
		var nodes []Node
		var roots []int
		for range trees {
			roots = append(roots, grow(r, &nodes, r.IntN(7), width, func() Node {
				members := []float64{number(), number(), number(), number(), number()}[:r.IntN(6)]
				return Node{Mode: Mode(r.IntN(7)), Threshold: number(), Members: members, MissingIsTrue: r.IntN(2) == 0}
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
		score(f, x, width, got, 1)
		for i, total := range got {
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
			if total != want {
				t.Fatalf("round %d: score %d is %v, want %v", round, i, total, want)
			}
		}
	}
}

// randomForest returns 100 trees of the given depth, and 3,001 rows of 20 features.
func randomForest(t testing.TB, depth int) (*Forest, []float32) {
	r := rand.New(rand.NewPCG(1, 2))
	var nodes []Node
	var roots []int
	for range 100 {
		roots = append(roots, grow(r, &nodes, depth, 20, func() Node { return Node{Threshold: r.Float64()} }))
	}
	f, err := New(nodes, roots, 2, Sum)
	if err != nil {
		t.Fatal(err)
	}
	x := make([]float32, 3001*20)
	for i := range x {
		x[i] = r.Float32()
	}
	return f, x
}

func TestARowScoresTheSameInAnyBatch(t *testing.T) {
	f, x := randomForest(t, 6)
	together, alone := make([]float64, len(x)/20*2), make([]float64, len(x)/20*2)
	score(f, x, 20, together, 3)
	for row := range len(x) / 20 {
		score(f, x[row*20:][:20], 20, alone[row*2:][:2], 3)
	}
	if !slices.Equal(together, alone) {
		t.Error("the scores of a batch differ from those of its rows")
	}
}

// Each branch leads to the next by both sides, so there are 2¹⁰⁰ paths.
func TestSharedNodesAreNotUnfolded(t *testing.T) {
	var nodes []Node
	for i := range 100 {
		nodes = append(nodes, Node{True: i + 1, False: i + 1})
	}
	f, err := New(append(nodes, Node{Leaf: true, Votes: []Vote{{0, 3}}}), []int{0, 50}, 1, Sum)
	if err != nil {
		t.Fatal(err)
	}
	got := make([]float64, 1)
	if score(f, []float32{1}, 1, got, 1); got[0] != 6 {
		t.Errorf("got %v, want 6", got[0])
	}
}

func BenchmarkScore(b *testing.B) {
	for _, depth := range []int{5, 12} {
		b.Run(fmt.Sprint("depth=", depth), func(b *testing.B) {
			f, x := randomForest(b, depth)
			scores := make([]float64, len(x)/20*2)
			for b.Loop() {
				score(f, x, 20, scores, 1)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(x)/20*100), "ns/walk")
		})
	}
}
