// Package forest takes an ensemble of decision trees and rows of features, and gives their
// scores. The tree operators call it on the host.
package forest

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Mode is how a branch tests a feature. The values are those of ONNX's TreeEnsemble.
type Mode int

// The tests, each of a feature against a branch's threshold or members.
const (
	LessEqual Mode = iota
	Less
	GreaterEqual
	Greater
	Equal
	NotEqual
	Member
)

// Node describes a branch, or a leaf.
type Node struct {
	Leaf  bool
	Votes []Vote // of a leaf

	Mode      Mode
	Feature   int
	Threshold float64
	Members   []float64
	// True and False are indices of nodes. MissingIsTrue sends NaN to True.
	True, False   int
	MissingIsTrue bool
}

// Vote is what a leaf gives to one target.
type Vote struct {
	Target int
	Weight float64
}

// Aggregate is how votes combine. The values are those of ONNX's TreeEnsemble.
type Aggregate int

// The ways to combine votes. A target that gets none is 0.
const (
	Average Aggregate = iota
	Sum
	Min
	Max
)

// Forest is trees in the form that is quickest to walk. It is safe for concurrent use.
type Forest struct {
	// Features is how many a row must have, and Targets how many scores it gets.
	Features, Targets int

	aggregate Aggregate
	roots     []int32
	forks     []fork
	// members has the sorted set of each fork that tests for one.
	members [][]float64
	// The votes of fork i are votes[firstVote[i]:firstVote[i+1]].
	firstVote []int32
	votes     []Vote
}

// fork goes to next[1] if its feature is above the threshold or not in its set. A leaf
// is a fork that goes to itself, so that a walk needs no branch to tell them apart.
type fork struct {
	threshold float64
	feature   int32
	next      [2]int32
	missing   uint8 // the side for NaN
	isSet     bool
}

// New checks the nodes, and returns the forest of the trees that have the given roots.
func New(nodes []Node, roots []int, targets int, aggregate Aggregate) (*Forest, error) {
	if aggregate < Average || aggregate > Max || targets < 1 {
		return nil, fmt.Errorf("cannot aggregate %d targets by function %d", targets, aggregate)
	}
	if err := checkLinks(nodes, roots); err != nil {
		return nil, err
	}
	f := &Forest{Features: 1, Targets: targets, aggregate: aggregate, firstVote: []int32{0}}
	for _, root := range roots {
		f.roots = append(f.roots, int32(root))
	}
	f.forks = make([]fork, len(nodes))
	for i, n := range nodes {
		switch {
		case slices.ContainsFunc(n.Votes, func(v Vote) bool { return v.Target < 0 || v.Target >= targets }):
			return nil, fmt.Errorf("a leaf votes for none of the %d targets", targets)
		case n.Leaf:
			f.forks[i].next, f.votes = [2]int32{int32(i), int32(i)}, append(f.votes, n.Votes...)
		case n.Feature < 0 || n.Feature >= math.MaxInt32 || n.Mode < LessEqual || n.Mode > Member:
			return nil, fmt.Errorf("a branch tests feature %d in mode %d", n.Feature, n.Mode)
		default:
			f.setBranch(i, n)
		}
		f.firstVote = append(f.firstVote, int32(len(f.votes)))
	}
	return f, nil
}

// setBranch restates a test as "at most the threshold", or else as "in the set".
func (f *Forest) setBranch(i int, n Node) {
	k := fork{threshold: n.Threshold, feature: int32(n.Feature), next: [2]int32{int32(n.True), int32(n.False)}}
	if !n.MissingIsTrue && n.Mode != NotEqual {
		k.missing = 1
	}
	swap := n.Mode == GreaterEqual || n.Mode == Greater || n.Mode == NotEqual
	strict := n.Mode == Less || n.Mode == GreaterEqual
	set := n.Members
	switch {
	case n.Mode == Member:
		k.isSet = true
	case n.Mode == Equal || n.Mode == NotEqual:
		k.isSet, set = true, []float64{n.Threshold}
	case math.IsNaN(n.Threshold): // no number passes the test
		k.isSet, set, swap = true, nil, false
	case strict && math.IsInf(n.Threshold, -1): // no number is below
		k.isSet, set = true, nil
	case strict:
		k.threshold = math.Nextafter(n.Threshold, math.Inf(-1))
	}
	if swap {
		k.next[0], k.next[1], k.missing = k.next[1], k.next[0], 1-k.missing
	}
	if k.isSet {
		if f.members == nil {
			f.members = make([][]float64, len(f.forks))
		}
		f.members[i] = slices.Sorted(slices.Values(set))
	}
	f.forks[i], f.Features = k, max(f.Features, n.Feature+1)
}

// checkLinks makes sure that every walk ends at a leaf.
func checkLinks(nodes []Node, roots []int) error {
	outside := func(i int) bool { return i < 0 || i >= len(nodes) }
	if slices.ContainsFunc(roots, outside) || slices.ContainsFunc(nodes, func(n Node) bool { return !n.Leaf && (outside(n.True) || outside(n.False)) }) {
		return errors.New("a tree leads to a node that does not exist")
	}
	parents := make([]int, len(nodes))
	for _, n := range nodes {
		if !n.Leaf {
			parents[n.True]++
			parents[n.False]++
		}
	}
	var freed []int
	for i, count := range parents {
		if count == 0 {
			freed = append(freed, i)
		}
	}
	for at := 0; at < len(freed); at++ {
		if n := nodes[freed[at]]; !n.Leaf {
			for _, child := range [2]int{n.True, n.False} {
				parents[child]--
				if parents[child] == 0 {
					freed = append(freed, child)
				}
			}
		}
	}
	if len(freed) < len(nodes) {
		return errors.New("a tree has a cycle")
	}
	return nil
}
