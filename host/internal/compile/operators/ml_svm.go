package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	shared := []string{"coefficients", "kernel_params", "kernel_type", "post_transform", "rho", "support_vectors"}
	define(ml+"SVMRegressor", svmRegressor, slices.Concat(shared, []string{"n_supports", "one_class"})...)
	define(ml+"SVMClassifier", svmClassifier,
		slices.Concat(shared, []string{"classlabels_ints", "classlabels_strings", "prob_a", "prob_b", "vectors_per_class"})...)
}

// svmKernel compares each example with each row of vectors. It works in Float64, since
// the sums that follow cancel.
func svmKernel(n *node, vectors *ir.Tensor) *ir.Tensor {
	x, columns := mlFeatures(n).Cast(abi.Float64), vectors.Cast(abi.Float64).Transpose(1, 0)
	params := append(n.FloatList("kernel_params"), 0, 0, 0)
	gamma, offset, degree := params[0], params[1], params[2]
	dot := x.MatMul(columns)
	switch n.Choice("kernel_type", "LINEAR", "POLY", "RBF", "SIGMOID") {
	case "POLY":
		return dot.Times(gamma).Plus(offset).Binary(abi.Pow, dot.Like(degree))
	case "SIGMOID":
		return dot.Times(gamma).Plus(offset).Unary(abi.Tanh)
	case "RBF":
		return squaredDistances(x, columns).Times(-gamma).Unary(abi.Exp)
	}
	return dot
}

// svmDecision returns the scores of a machine that weighs its support vectors with each
// column of weights.
func svmDecision(n *node, weights *ir.Tensor) *ir.Tensor {
	y := svmKernel(n, mlRows(n, "support_vectors", weights.Dim(0).Static())).MatMul(weights.Cast(abi.Float64))
	return y.Add(mlFloats(n, "rho").Cast(abi.Float64).Expand(y.Shape...)).Cast(abi.Float32)
}

// svmLinear returns the scores of a machine that has no support vectors.
func svmLinear(n *node, targets int) *ir.Tensor {
	y := mlFeatures(n).Cast(abi.Float32).MatMul(mlRows(n, "coefficients", targets).Transpose(1, 0))
	return y.Add(mlFloats(n, "rho").Range(0, dim.Zero, dim.One))
}

func svmRegressor(n *node) *ir.Tensor {
	var y *ir.Tensor
	if supports := n.Int("n_supports", 0); supports > 0 {
		y = svmDecision(n, mlRows(n, "coefficients", supports))
	} else {
		y = svmLinear(n, 1)
	}
	if n.Flag("one_class", false) {
		y = y.Like(0).Less(y).Select(y.Like(1), y.Like(-1))
	}
	return postTransform(n, y)
}

func svmClassifier(n *node) []*ir.Tensor {
	labels, counts := mlList(n, "classlabels_strings", "classlabels_ints"), n.IntList("vectors_per_class")
	classes := labels.Len().Static()
	if len(counts) == 0 {
		scores := svmLinear(n, classes)
		return []*ir.Tensor{bestLabel(labels, scores), postTransform(n, scores)}
	}
	if classes < 2 || len(counts) != classes || len(n.FloatList("rho")) != classes*(classes-1)/2 {
		ir.Fail("its vectors_per_class and rho do not fit %d classes", classes)
	}
	weights, first, second := svmPairs(n, counts)
	scores := svmDecision(n, weights)
	winners := scores.Like(0).Less(scores).Select(n.Ints(first...), n.Ints(second...))
	votes := winners.Unsqueeze(2).Equal(n.Iota(labels.Len())).Cast(abi.Int32).Reduce(abi.Add, 1).Squeeze(1)
	switch {
	case len(n.FloatList("prob_a")) > 0:
		chances := scores.Mul(mlFloats(n, "prob_a")).Add(mlFloats(n, "prob_b")).Unary(abi.Neg).Unary(abi.Sigmoid)
		scores = coupledChances(n, chances.Expand(scores.Shape...), classes)
	case classes == 2:
		scores = bothClasses(scores, n.Text("post_transform", "NONE") == "PROBIT")
	}
	return []*ir.Tensor{bestLabel(labels, votes), postTransform(n, scores)}
}

// svmPairs returns the weights of the support vectors, with a column for each pair of
// classes, and the two classes of each pair.
func svmPairs(n *node, counts []int) (weights *ir.Tensor, first, second []int) {
	coefficients, starts := n.FloatList("coefficients"), []int{0}
	for i, count := range counts {
		if count < 0 || count > len(coefficients) {
			ir.Fail("a class cannot have %d support vectors", count)
		}
		starts = append(starts, starts[i]+count)
		for j := i + 1; j < len(counts); j++ {
			first, second = append(first, i), append(second, j)
		}
	}
	vectors := starts[len(counts)]
	if len(coefficients) != vectors*(len(counts)-1) {
		ir.Fail("%d coefficients do not fit %d support vectors of %d classes", len(coefficients), vectors, len(counts))
	}
	matrix := ir.NewConstant(abi.Float32, vectors, len(first))
	for pair, i := range first {
		j := second[pair]
		for class, row := range map[int]int{i: j - 1, j: i} {
			for v := starts[class]; v < starts[class+1]; v++ {
				abi.Elements[float32](matrix.Bytes())[v*len(first)+pair] = float32(coefficients[row*vectors+v])
			}
		}
	}
	return n.Constant(matrix), first, second
}
