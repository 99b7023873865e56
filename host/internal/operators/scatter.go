package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/dim"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

func init() {
	define("Scatter", scatterElements, "axis")
	define("ScatterElements", scatterElements, "axis", "reduction")
	define("ScatterND", scatterND, "reduction")
}

func scatterFunc(n *node) abi.Func {
	funcs := map[string]abi.Func{"add": abi.Add, "mul": abi.Mul, "min": abi.Min, "max": abi.Max}
	return funcs[n.Choice("reduction", "none", "add", "mul", "min", "max")]
}

func scatterElements(n *node) *ir.Value {
	return n.In(0).Scatter(scatterFunc(n), n.Int("axis", 0), n.In(1), n.In(2))
}

func scatterND(n *node) *ir.Value {
	data, updates := n.In(0), n.In(2)
	rows, axes := rowIndices(data, n.In(1), 0)
	if shape := slices.Concat(rows.Shape, data.Shape[axes:]); !slices.EqualFunc(updates.Shape, shape, dim.Expr.Is) {
		ir.Fail("expected updates of shape %v, got %v", shape, updates)
	}
	count, width := rows.Len(), dim.Product(data.Shape[axes:])
	rows = rows.Reshape(count, dim.One).Expand(count, width)
	table := data.Reshape(dim.Product(data.Shape[:axes]), width)
	return table.Scatter(scatterFunc(n), 0, rows, updates.Reshape(count, width)).Reshape(data.Shape...)
}
