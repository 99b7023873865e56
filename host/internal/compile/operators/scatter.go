package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("Scatter", scatterElements, "axis")
	define("ScatterElements", scatterElements, "axis", "reduction")
	define("ScatterND", scatterND, "reduction")
}

// scatterInto stores updates in data, or joins them to it by the node's reduction.
func scatterInto(n *node, data *ir.Tensor, axis int, indices, updates *ir.Tensor) *ir.Tensor {
	reduction := n.Choice("reduction", "none", "add", "mul", "min", "max", "mean")
	if reduction != "mean" {
		funcs := map[string]abi.Func{"add": abi.Add, "mul": abi.Mul, "min": abi.Min, "max": abi.Max}
		return data.Scatter(funcs[reduction], axis, indices, updates)
	}
	ir.SameDType(data, updates)
	if !data.DType.IsFloat() && !data.DType.IsInteger() {
		ir.Fail("there is no mean of %v", data)
	}
	sum := widened(data).Scatter(abi.Add, axis, indices, widened(updates))
	count := sum.Like(1).Expand(data.Shape...).Scatter(abi.Add, axis, indices, sum.Like(1).Expand(updates.Shape...))
	if sum.DType.IsInteger() { // it rounds down, and Div towards zero
		sum = sum.Sub(sum.Binary(abi.Mod, count))
	}
	return sum.Div(count).Cast(data.DType)
}

func scatterElements(n *node) *ir.Tensor {
	return scatterInto(n, n.In(0), n.Int("axis", 0), n.In(1), n.In(2))
}

func scatterND(n *node) *ir.Tensor {
	data, updates := n.In(0), n.In(2)
	rows, axes := rowIndices(data, n.In(1), 0)
	if shape := slices.Concat(rows.Shape, data.Shape[axes:]); !slices.EqualFunc(updates.Shape, shape, dim.Expr.Is) {
		ir.Fail("expected updates of shape %v, got %v", shape, updates)
	}
	count, width := rows.Len(), dim.Product(data.Shape[axes:])
	rows = rows.Reshape(count, dim.One).Expand(count, width)
	table := data.Reshape(dim.Product(data.Shape[:axes]), width)
	return scatterInto(n, table, 0, rows, updates.Reshape(count, width)).Reshape(data.Shape...)
}
