package operators

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/ir"
	"github.com/tenon-runtime/tenon/host/internal/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() {
	define("MatMul", func(n *node) *ir.Value { return n.In(0).MatMul(n.In(1)) })
	define("Det", determinant)
	define("Gemm", gemm, "alpha", "beta", "transA", "transB")
}

func gemm(n *node) *ir.Value {
	matrix := func(i int, transposed string) *ir.Value {
		if n.In(i).Rank() != 2 {
			ir.Fail("expected a matrix as input %d, got %v", i, n.In(i))
		}
		if n.Flag(transposed, false) {
			return n.In(i).Transpose(1, 0)
		}
		return n.In(i)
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

func determinant(n *node) *ir.Value {
	x := n.In(0)
	if x.Rank() < 2 || !x.Dim(-1).Is(x.Dim(-2)) {
		ir.Fail("expected square matrices, got %v", x)
	}
	return onHost(n, x, determinants).Reshape(x.Shape[:x.Rank()-2]...).Cast(x.DType)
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

// eliminate makes a matrix triangular, with partial pivoting, and returns its determinant.
func eliminate(rt lower.Runtime, rows [][]float64) float64 {
	product := 1.0
	for k := range rows {
		rt.Poll()
		for i := k + 1; i < len(rows); i++ {
			if math.Abs(rows[i][k]) > math.Abs(rows[k][k]) || math.IsNaN(rows[i][k]) {
				rows[i], rows[k], product = rows[k], rows[i], -product
			}
		}
		if product *= rows[k][k]; rows[k][k] == 0 {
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
