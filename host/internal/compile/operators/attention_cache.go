package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() { define("TensorScatter", tensorScatter, "axis", "mode") }

func tensorScatter(n *node) *ir.Tensor {
	cache, update := n.In(0), n.In(1)
	axis := cache.Axis(n.Int("axis", -2))
	capacity, count := cache.Dim(axis), update.Dim(axis)
	if axis == 0 || capacity.Less(count) || !slices.EqualFunc(ir.With(cache.Shape, axis, count), update.Shape, dim.Expr.Is) {
		ir.Fail("cannot write %v along axis %d of %v", update, axis, cache)
	}
	starts := n.Ints(0)
	if n.Given(2) {
		starts = n.In(2).AsIndices()
	}
	starts = starts.Expand(cache.Dim(0)).Unsqueeze(1)
	places := starts.Add(n.Iota(count)).Binary(abi.Mod, n.Literal(capacity.Max(dim.One)))
	if n.Choice("mode", "linear", "circular") == "linear" {
		places = checkedBelow(starts, capacity.Sub(count).Plus(1)).Add(n.Iota(count))
	}
	shape := slices.Repeat([]dim.Expr{dim.One}, cache.Rank())
	shape[0], shape[axis] = cache.Dim(0), count
	return cache.Scatter("", axis, places.Reshape(shape...).Expand(update.Shape...), update)
}

// liesBelow reports where 0 ≤ x < limit.
func liesBelow(x *ir.Tensor, limit dim.Expr) *ir.Tensor {
	return x.Like(0).Compare(abi.LessEqual, x).Binary(abi.And, x.Less(sizeAs(x, limit)))
}

// sizeAs returns a size as a scalar of x's dtype.
func sizeAs(x *ir.Tensor, size dim.Expr) *ir.Tensor {
	return sizeAsScalar(x.Graph, size).Cast(x.DType)
}

// checkedBelow returns indices as they are, and fails a run unless 0 ≤ index < limit.
func checkedBelow(indices *ir.Tensor, limit dim.Expr) *ir.Tensor {
	// Gather would take a small negative index as counting from the end.
	indices = indices.Less(indices.Like(0)).Select(indices.Sub(sizeAs(indices, limit)), indices)
	return indices.Graph.Iota(limit).Gather(0, indices)
}
