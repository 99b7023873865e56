package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/forest"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() {
	define(ml+"TreeEnsemble", treeEnsemble, "aggregate_function", "leaf_targetids", "leaf_weights", "membership_values", "n_targets",
		"nodes_falseleafs", "nodes_falsenodeids", "nodes_featureids", "nodes_hitrates", "nodes_missing_value_tracks_true", "nodes_modes",
		"nodes_splits", "nodes_trueleafs", "nodes_truenodeids", "post_transform", "tree_roots")
	attributes := func(votes string, own ...string) []string {
		return append(own, "base_values", "base_values_as_tensor", "nodes_falsenodeids", "nodes_featureids", "nodes_hitrates",
			"nodes_hitrates_as_tensor", "nodes_missing_value_tracks_true", "nodes_modes", "nodes_nodeids", "nodes_treeids",
			"nodes_truenodeids", "nodes_values", "nodes_values_as_tensor", "post_transform",
			votes+"_ids", votes+"_nodeids", votes+"_treeids", votes+"_weights", votes+"_weights_as_tensor")
	}
	define(ml+"TreeEnsembleRegressor", treeRegressor, attributes("target", "aggregate_function", "n_targets")...)
	define(ml+"TreeEnsembleClassifier", treeClassifier, attributes("class", "classlabels_int64s", "classlabels_strings")...)
}

// forestScores returns the scores of a node's input, with its base values added, as Float32 or
// Float64. The step finishes them itself, so that a regressor needs no job of a device.
func forestScores(n *node, f *forest.Forest, base []float64, dtype abi.DType) *ir.Tensor {
	x := mlFeatures(n)
	if x.Dim(1).Less(dim.Const(f.Features)) {
		ir.Fail("its trees test %d features, and its input is %v", f.Features, x)
	}
	if len(base) > 1 && len(base) != f.Targets {
		ir.Fail("it has %d base values for %d scores", len(base), f.Targets)
	}
	if x.DType != abi.Float32 {
		x = x.Cast(abi.Float64)
	}
	return rowsOnHost(n, x, 1, dtype, []dim.Expr{x.Dim(0), dim.Const(f.Targets)}, func(rt lower.Runtime, x *value.Tensor) *value.Tensor {
		y := rt.New(dtype, x.Dims[0], f.Targets)
		forest.Score(rt.Context(), f, base, x.View(), y.View(), rt.Threads())
		rt.Poll()
		return y
	})
}

func treeEnsemble(n *node) *ir.Tensor {
	transform := n.Int("post_transform", 0)
	if transform < 0 || transform >= len(postTransforms) {
		ir.Unsupported("the post_transform %d", transform)
	}
	f := lower.Once(n, func() *forest.Forest { return indexedForest(n) })
	return transformScores(postTransforms[transform], forestScores(n, f, nil, abi.Float64)).Cast(n.In(0).DType)
}

func treeRegressor(n *node) *ir.Tensor {
	f := lower.Once(n, func() *forest.Forest {
		aggregate := map[string]forest.Aggregate{"SUM": forest.Sum, "AVERAGE": forest.Average, "MIN": forest.Min, "MAX": forest.Max}
		function := aggregate[n.Choice("aggregate_function", "SUM", "AVERAGE", "MIN", "MAX")]
		return namedForest(n, "target", n.IntList("target_ids"), n.Int("n_targets", 1), function)
	})
	return postTransform(n, forestScores(n, f, treeNumbers(n, "base_values"), abi.Float32))
}

// classForest is a classifier's forest. With two classes, exporters have all the leaves vote
// for one of them. The forest then has one target, whose score speaks for the second class.
type classForest struct {
	*forest.Forest
	// voted is the class that the leaves name, and isProbability is false for a margin.
	voted         int
	isProbability bool
}

func treeClassifier(n *node) []*ir.Tensor {
	labels := mlList(n, "classlabels_strings", "classlabels_int64s")
	classes := labels.Len().Static()
	f := lower.Once(n, func() classForest {
		ids := n.IntList("class_ids")
		if classes != 2 || len(ids) == 0 || slices.Min(ids) != slices.Max(ids) || ids[0] < 0 || ids[0] > 1 {
			return classForest{Forest: namedForest(n, "class", ids, classes, forest.Sum)}
		}
		f := namedForest(n, "class", make([]int, len(ids)), 1, forest.Sum)
		return classForest{f, ids[0], slices.Min(treeNumbers(n, "class_weights")) >= 0 && takesProbabilities(n)}
	})
	base := treeNumbers(n, "base_values")
	if f.Targets < classes {
		return binaryTreeClassifier(n, labels, f, base)
	}
	if classes == 2 && len(base) == 1 {
		base = []float64{base[0], 0}
	}
	scores := forestScores(n, f.Forest, base, abi.Float32)
	return []*ir.Tensor{bestLabel(labels, scores), postTransform(n, scores)}
}

// binaryTreeClassifier follows ONNX Runtime. Votes for class 0, with at most one base value,
// are the exporters' short form of both scores. Otherwise each class scores its own votes and base.
func binaryTreeClassifier(n *node, labels *ir.Tensor, f classForest, base []float64) []*ir.Tensor {
	complements, other := f.voted == 0, 0.0
	if len(base) == 2 {
		complements, other, base = false, base[1-f.voted], base[f.voted:][:1]
	}
	score := forestScores(n, f.Forest, base, abi.Float32)
	scores := bothClasses(score, f.isProbability)
	label := bestLabel(labels, scores)
	if !complements {
		columns := []*ir.Tensor{score.Like(other).Expand(score.Shape...)}
		scores = n.Concat(1, slices.Insert(columns, f.voted, score)...)
	}
	return []*ir.Tensor{label, postTransform(n, scores)}
}
