package operators

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define(ml+"LinearRegressor", linearRegressor, "coefficients", "intercepts", "targets", "post_transform")
	define(ml+"LinearClassifier", linearClassifier,
		"coefficients", "intercepts", "classlabels_ints", "classlabels_strings", "multi_class", "post_transform")
	define(ml+"Scaler", scaler, "offset", "scale")
	define(ml+"Normalizer", normalizer, "norm")
	define(ml+"Binarizer", binarizer, "threshold")
	define(ml+"Imputer", imputer, "imputed_value_floats", "imputed_value_int64s", "replaced_value_float", "replaced_value_int64")
	define(ml+"ArrayFeatureExtractor", arrayFeatureExtractor)
	define(ml+"FeatureVectorizer", featureVectorizer, "inputdimensions")
}

func linearScores(n *node, targets int) *ir.Tensor {
	y := mlFeatures(n).Cast(abi.Float32).MatMul(mlRows(n, "coefficients", targets).Transpose(1, 0))
	if intercepts := mlFloats(n, "intercepts"); intercepts.Len() != dim.Zero {
		y = y.Add(intercepts.Expand(y.Shape...))
	}
	return y
}

func linearRegressor(n *node) *ir.Tensor {
	return postTransform(n, linearScores(n, n.Int("targets", 1)))
}

func linearClassifier(n *node) []*ir.Tensor {
	labels := mlList(n, "classlabels_strings", "classlabels_ints")
	scores := linearScores(n, mlFloats(n, "coefficients").Len().Static()/max(mlFeatures(n).Dim(1).Static(), 1))
	if scores.Dim(1) == dim.One && labels.Len() == dim.Const(2) {
		// As in ONNX Runtime, the label follows the sign even where the scores sum to 1.
		return []*ir.Tensor{bestLabel(labels, bothClasses(scores, false)), postTransform(n, bothClasses(scores, takesProbabilities(n)))}
	}
	return []*ir.Tensor{bestLabel(labels, scores), postTransform(n, scores)}
}

func scaler(n *node) *ir.Tensor {
	x := n.In(0)
	if x.DType != abi.Float64 {
		x = x.Cast(abi.Float32)
	}
	each := func(name string, fallback float32) *ir.Tensor {
		return mlFloats(n, name, fallback).Cast(x.DType).Expand(x.Shape...)
	}
	return x.Sub(each("offset", 0)).Mul(each("scale", 1)).Cast(abi.Float32)
}

func normalizer(n *node) *ir.Tensor {
	x := n.In(0).Cast(abi.Float32)
	var norm *ir.Tensor
	switch n.Choice("norm", "MAX", "L1", "L2") {
	case "MAX":
		norm = x.Reduce(abi.Max, -1)
	case "L1":
		norm = x.Unary(abi.Abs).Reduce(abi.Add, -1)
	case "L2":
		norm = x.Mul(x).Reduce(abi.Add, -1).Unary(abi.Sqrt)
	}
	return x.Div(norm.Equal(x.Like(0)).Select(x.Like(1), norm))
}

func binarizer(n *node) *ir.Tensor {
	x := n.In(0)
	if !x.DType.IsFloat() {
		x = x.Cast(abi.Float64) // the threshold may be a fraction
	}
	return x.Like(n.Float("threshold", 0)).Less(x).Cast(n.In(0).DType)
}

func imputer(n *node) *ir.Tensor {
	x := n.In(0)
	imputed := mlList(n, "imputed_value_floats", "imputed_value_int64s").Cast(x.DType).Expand(x.Shape...)
	switch replaced := n.Float("replaced_value_float", 0); {
	case !x.DType.IsFloat():
		return x.AsIndices().Equal(n.Ints(n.Int("replaced_value_int64", 0))).Select(imputed, x)
	case math.IsNaN(replaced):
		return x.Equal(x).Select(x, imputed)
	default:
		return x.Equal(x.Like(replaced)).Select(imputed, x)
	}
}

func arrayFeatureExtractor(n *node) *ir.Tensor {
	x, indices := n.In(0), n.In(1)
	if x.Rank() == 1 {
		x = x.Unsqueeze(0)
	}
	return x.Gather(-1, indices.Reshape(indices.Len()))
}

// featureVectorizer joins its inputs, each cut or padded with zeros to its width.
func featureVectorizer(n *node) *ir.Tensor {
	widths := dim.Consts(n.IntList("inputdimensions")...)
	if len(widths) != n.NumInputs() {
		ir.Fail("it has %d inputs and the inputdimensions %v", n.NumInputs(), widths)
	}
	var pieces []*ir.Tensor
	for i, x := range n.Inputs() {
		if x.Rank() < 2 {
			x = x.Unsqueeze(0)
		}
		x = mergeFrom(x.Cast(abi.Float32), 1)
		kept := x.Dim(1).Min(widths[i])
		pieces = append(pieces, x.Range(1, dim.Zero, kept), x.Like(0).Expand(x.Dim(0), widths[i].Sub(kept)))
	}
	return n.Concat(1, pieces...)
}
