package operators

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() {
	define("MatMul", func(n *node) *ir.Tensor { return n.In(0).MatMul(n.In(1)) })
	define("Det", determinant)
	define("Gemm", gemm, "alpha", "beta", "transA", "transB")
	define("GroupedMatMul", groupedMatMul, "transB")
}

func gemm(n *node) *ir.Tensor {
	matrix := func(i int, transposed string) *ir.Tensor {
		x, anyRank := n.In(i), i == 0 && n.Opset >= 29
		if x.Rank() != 2 && !anyRank {
			ir.Fail("expected a matrix as input %d, got %v", i, x)
		}
		if n.Flag(transposed, false) && x.Rank() > 1 {
			return x.MoveAxis(-1, -2)
		}
		return x
	}
	alpha, beta := n.Float("alpha", 1), n.Float("beta", 1)
	if n.In(0).DType.IsInteger() && (alpha != math.Trunc(alpha) || beta != math.Trunc(beta)) {
		ir.Unsupported("it scales integers by %v and %v, which are not both whole", alpha, beta)
	}
	y := matrix(0, "transA").MatMul(matrix(1, "transB")).Times(alpha)
	if n.Given(2) && beta != 0 {
		y = y.Add(n.In(2).Times(beta).Expand(y.Shape...))
	}
	return y
}

// groupedMatMul multiplies each row by the few matrices, or experts, that it picks.
func groupedMatMul(n *node) *ir.Tensor {
	x, experts := n.In(0), n.In(1)
	if x.Rank() != 2 || experts.Rank() != 3 || n.In(2).Rank() != 2 || !n.In(2).Dim(0).Is(x.Dim(0)) {
		ir.Fail("expected rows, a stack of matrices and indices for each row, got %v, %v and %v", x, experts, n.In(2))
	}
	oriented := func(w *ir.Tensor) *ir.Tensor {
		if n.Flag("transB", false) {
			return w.MoveAxis(-1, -2)
		}
		return w
	}
	picks := checkedBelow(n.In(2).AsIndices(), experts.Dim(0))
	var y *ir.Tensor
	if picks.Len().Less(experts.Dim(0)) { // so the copies are smaller than the weights
		y = x.Unsqueeze(1).Unsqueeze(1).MatMul(oriented(experts.Gather(0, picks))).Squeeze(2)
	} else {
		y = x.MatMul(oriented(experts)).MoveAxis(0, 1).GatherInEachBatch(1, picks)
	}
	if n.Given(3) {
		y = y.Add(n.In(3).Expand(experts.Dim(0), y.Dim(2)).Gather(0, picks))
	}
	return y
}

func squareMatrices(x *ir.Tensor) *ir.Tensor {
	if x.Rank() < 2 || !x.Dim(-1).Is(x.Dim(-2)) {
		ir.Fail("expected square matrices, got %v", x)
	}
	return x
}

func determinant(n *node) *ir.Tensor {
	x := squareMatrices(n.In(0))
	return rowsOnHost(n, x, x.Rank()-2, abi.Float64, x.Shape[:x.Rank()-2], determinants).Cast(x.DType)
}

func determinants(rt lower.Runtime, x *value.Tensor) *value.Tensor {
	elements, size := ir.ReadFloats(x.View()), x.Dims[len(x.Dims)-1]
	y := rt.New(abi.Float64, x.Dims[:len(x.Dims)-2]...)
	results := abi.Elements[float64](y.Bytes())
	for i := range y.Len() {
		results[i] = eliminate(rt, slices.Collect(slices.Chunk(elements[i*size*size:][:size*size], max(size, 1))))
	}
	return y
}

func inverse(n *node) *ir.Tensor {
	x := squareMatrices(n.In(0))
	return rowsOnHost(n, x, x.Rank()-2, abi.Float64, x.Shape, inverses).Cast(x.DType)
}

// inverses solves for the identity, which it puts to the right of each matrix. A
// singular one gives infinities and NaNs.
func inverses(rt lower.Runtime, x *value.Tensor) *value.Tensor {
	elements, size := ir.ReadFloats(x.View()), x.Dims[len(x.Dims)-1]
	y := rt.New(abi.Float64, x.Dims...)
	for start := 0; start < len(elements); start += size * size {
		rows := make([][]float64, size)
		for i := range rows {
			rows[i] = slices.Concat(elements[start+i*size:][:size], make([]float64, size))
			rows[i][size+i] = 1
		}
		eliminate(rt, rows)
		for i, row := range slices.Backward(rows) {
			rt.Poll()
			for j := size; j < len(row); j++ {
				for k := i + 1; k < size; k++ {
					row[j] -= row[k] * rows[k][j]
				}
				row[j] /= row[i]
			}
			copy(abi.Elements[float64](y.Bytes())[start+i*size:], row[size:])
		}
	}
	return y
}

// eliminate makes a matrix triangular, with partial pivoting, and returns its determinant.
// Any columns beyond the square go along.
func eliminate(rt lower.Runtime, rows [][]float64) float64 {
	product := 1.0
	for k := range rows {
		rt.Poll()
		for i := k + 1; i < len(rows); i++ {
			if math.Abs(rows[i][k]) > math.Abs(rows[k][k]) || math.IsNaN(rows[i][k]) {
				rows[i], rows[k], product = rows[k], rows[i], -product
			}
		}
		product *= rows[k][k]
		if rows[k][k] == 0 {
			continue
		}
		for _, row := range rows[k+1:] {
			factor := row[k] / rows[k][k]
			for j := k; j < len(row); j++ {
				row[j] -= factor * rows[k][j]
			}
		}
	}
	return product
}
