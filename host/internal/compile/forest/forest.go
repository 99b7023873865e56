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
	columns   []column
	// forks has the root of each tree, and then the two children of each branch.
	forks []fork
	votes []Vote
	// heights has the most steps from each root to a leaf, and steps is their sum.
	heights []int32
	steps   int
}

// fork goes on to forks[next], or to the one after if its column's key is above the bound.
// A leaf goes to itself, so that a walk needs no branch to tell the two apart: it reads
// [leafColumn], and its bound has the range of its votes.
type fork struct {
	bound        int64
	column, next uint32
}

func leafOf(firstVote, endVote int) fork {
	return fork{bound: int64(firstVote)<<32 | int64(endVote), column: leafColumn}
}

func (f *Forest) votesOf(leaf *fork) []Vote { return f.votes[leaf.bound>>32 : uint32(leaf.bound)] }

// New checks the nodes, and returns the forest of the trees that have the given roots.
func New(nodes []Node, roots []int, targets int, aggregate Aggregate) (*Forest, error) {
	if aggregate < Average || aggregate > Max || targets < 1 {
		return nil, fmt.Errorf("cannot aggregate %d targets by function %d", targets, aggregate)
	}
	if err := checkNodes(nodes, roots, targets); err != nil {
		return nil, err
	}
	f := &Forest{Targets: targets, aggregate: aggregate}
	splits := f.restate(nodes)
	heights := heightsOf(splits)
	if heights == nil {
		return nil, errors.New("a tree has a cycle")
	}
	for _, root := range roots {
		f.heights, f.steps = append(f.heights, heights[root]), f.steps+int(heights[root])
	}
	f.layOut(splits, roots)
	return f, nil
}

func checkNodes(nodes []Node, roots []int, targets int) error {
	errOutside := errors.New("a tree leads to a node that does not exist")
	outside := func(i int) bool { return i < 0 || i >= len(nodes) }
	if slices.ContainsFunc(roots, outside) {
		return errOutside
	}
	for _, n := range nodes {
		switch {
		case slices.ContainsFunc(n.Votes, func(v Vote) bool { return v.Target < 0 || v.Target >= targets }):
			return fmt.Errorf("a leaf votes for none of the %d targets", targets)
		case n.Leaf:
		case outside(n.True) || outside(n.False):
			return errOutside
		case n.Feature < 0 || n.Feature >= math.MaxInt32 || n.Mode < LessEqual || n.Mode > Member:
			return fmt.Errorf("a branch tests feature %d in mode %d", n.Feature, n.Mode)
		}
	}
	return nil
}

// heightsOf returns the most steps from each split to a leaf, or nil if some walk would never end.
func heightsOf(splits []split) []int32 {
	parents := make([]int32, len(splits))
	for i := range splits {
		for _, child := range splits[i].children() {
			parents[child]++
		}
	}
	order := make([]int, 0, len(splits)) // parents before their children
	for i, count := range parents {
		if count == 0 {
			order = append(order, i)
		}
	}
	for at := 0; at < len(order); at++ {
		for _, child := range splits[order[at]].children() {
			if parents[child]--; parents[child] == 0 {
				order = append(order, child)
			}
		}
	}
	if len(order) < len(splits) {
		return nil
	}
	heights := make([]int32, len(splits))
	for _, i := range slices.Backward(order) {
		for _, child := range splits[i].children() {
			heights[i] = max(heights[i], heights[child]+1)
		}
	}
	return heights
}

// layOut puts the children of each branch side by side. A node with several parents has a
// copy under each, and the copies share their children.
func (f *Forest) layOut(splits []split, roots []int) {
	order := slices.Clone(roots)
	for i := range splits {
		splits[i].next = uint32(len(order))
		order = append(order, splits[i].children()...)
	}
	f.forks = make([]fork, len(order))
	for at, i := range order {
		f.forks[at] = splits[i].fork
		if splits[i].column == leafColumn {
			f.forks[at].next = uint32(at)
		}
	}
}
