package operators

import "github.com/tenon-runtime/tenon/host/internal/ir"

func init() {
	define("MatMul", func(n *node) *ir.Value { return n.In(0).MatMul(n.In(1)) })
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
	y := matrix(0, "transA").MatMul(matrix(1, "transB")).Times(n.Float("alpha", 1))
	if beta := n.Float("beta", 1); n.Given(2) && beta != 0 {
		y = y.Add(n.In(2).Times(beta).Expand(y.Shape...))
	}
	return y
}
