package operators

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/forest"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
)

// treeNumbers returns an attribute of floats that may instead be given as a tensor.
func treeNumbers(n *node, name string) []float64 {
	if n.Has(name + "_as_tensor") {
		return tensorNumbers(n, name+"_as_tensor")
	}
	return n.FloatList(name)
}

func tensorNumbers(n *node, name string) []float64 {
	if c := lower.Attribute[*ir.Constant](n, name, nil); c != nil {
		return ir.ReadFloats(c.View())
	}
	return nil
}

// treeColumn returns a list, which must have an element for each of count things.
func treeColumn[T any](name string, list []T, count int) []T {
	if len(list) != count {
		ir.Fail("expected %d elements in %s, got %d", count, name, len(list))
	}
	return list
}

func treeInts(n *node, name string, count int) []int { return treeColumn(name, n.IntList(name), count) }

// treeBranches returns the nodes, with what both kinds of ensemble say in the same way.
func treeBranches(n *node, thresholds []float64) []forest.Node {
	count := len(thresholds)
	features, trues, falses := treeInts(n, "nodes_featureids", count), treeInts(n, "nodes_truenodeids", count), treeInts(n, "nodes_falsenodeids", count)
	missing := n.IntList("nodes_missing_value_tracks_true")
	nodes := make([]forest.Node, count)
	for i, threshold := range thresholds {
		nodes[i] = forest.Node{
			Feature: features[i], Threshold: threshold, True: trues[i], False: falses[i],
			MissingIsTrue: i < len(missing) && missing[i] != 0,
		}
	}
	return nodes
}

// indexedForest reads a TreeEnsemble, whose branches and leaves are in two lists.
func indexedForest(n *node) *forest.Forest {
	nodes := treeBranches(n, tensorNumbers(n, "nodes_splits"))
	count, members := len(nodes), tensorNumbers(n, "membership_values")
	trueLeaves, falseLeaves := treeInts(n, "nodes_trueleafs", count), treeInts(n, "nodes_falseleafs", count)
	child := func(index, isLeaf int) int {
		if index < 0 || isLeaf == 0 && index >= count {
			return -1
		}
		if isLeaf != 0 {
			return count + index
		}
		return index
	}
	for i, mode := range treeColumn("nodes_modes", tensorNumbers(n, "nodes_modes"), count) {
		branch := &nodes[i]
		branch.Mode, branch.True, branch.False = forest.Mode(mode), child(branch.True, trueLeaves[i]), child(branch.False, falseLeaves[i])
		if branch.Mode == forest.Member {
			end := slices.IndexFunc(members, math.IsNaN)
			if end < 0 {
				ir.Fail("membership_values has too few sets")
			}
			branch.Members, members = members[:end], members[end+1:]
		}
	}
	weights := tensorNumbers(n, "leaf_weights")
	for i, target := range treeInts(n, "leaf_targetids", len(weights)) {
		nodes = append(nodes, forest.Node{Leaf: true, Votes: []forest.Vote{{Target: target, Weight: weights[i]}}})
	}
	f, err := forest.New(nodes, n.IntList("tree_roots"), n.Int("n_targets", 1), forest.Aggregate(n.Int("aggregate_function", 1)))
	ir.Check(err)
	return f
}

var branchModes = map[string]forest.Mode{
	"BRANCH_LEQ": forest.LessEqual, "BRANCH_LT": forest.Less, "BRANCH_GTE": forest.GreaterEqual,
	"BRANCH_GT": forest.Greater, "BRANCH_EQ": forest.Equal, "BRANCH_NEQ": forest.NotEqual,
}

// namedForest reads the older ensembles, which name a node by its tree and its id. The
// attributes of their votes have the given prefix. A tree's root is its first node.
func namedForest(n *node, prefix string, voted []int, targets int, aggregate forest.Aggregate) *forest.Forest {
	nodes := treeBranches(n, treeNumbers(n, "nodes_values"))
	trees, ids := treeInts(n, "nodes_treeids", len(nodes)), treeInts(n, "nodes_nodeids", len(nodes))
	places, seen := make(map[[2]int]int, len(nodes)), map[int]bool{}
	var roots []int
	for i, tree := range trees {
		places[[2]int{tree, ids[i]}] = i
		if !seen[tree] {
			roots, seen[tree] = append(roots, i), true
		}
	}
	if len(places) != len(nodes) {
		ir.Fail("two nodes of one tree have the same id")
	}
	find := func(tree, id int) int {
		place, ok := places[[2]int{tree, id}]
		if !ok {
			ir.Fail("tree %d has no node %d", tree, id)
		}
		return place
	}
	for i, name := range treeColumn("nodes_modes", n.TextList("nodes_modes"), len(nodes)) {
		mode, isBranch := branchModes[name]
		nodes[i].Leaf = name == "LEAF"
		if isBranch {
			nodes[i].Mode, nodes[i].True, nodes[i].False = mode, find(trees[i], nodes[i].True), find(trees[i], nodes[i].False)
		} else if name != "LEAF" {
			ir.Unsupported("the node mode %q", name)
		}
	}
	weights := treeColumn(prefix+"_weights", treeNumbers(n, prefix+"_weights"), len(voted))
	trees, ids = treeInts(n, prefix+"_treeids", len(voted)), treeInts(n, prefix+"_nodeids", len(voted))
	for i, target := range voted {
		leaf := &nodes[find(trees[i], ids[i])]
		leaf.Votes = append(leaf.Votes, forest.Vote{Target: target, Weight: weights[i]})
	}
	f, err := forest.New(nodes, roots, targets, aggregate)
	ir.Check(err)
	return f
}
