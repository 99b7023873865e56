package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/dim"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

func init() { define("TensorScatter", tensorScatter, "axis", "mode") }

func tensorScatter(n *node) *ir.Value {
	cache, update := n.In(0), n.In(1)
	axis := cache.Axis(n.Int("axis", -2))
	joined := n.Concat(axis, cache, update)
	capacity, count := cache.Dim(axis), update.Dim(axis)
	if axis == 0 || capacity.Less(count) {
		ir.Fail("cannot write %v along axis %d of %v", update, axis, cache)
	}
	starts := n.Ints(0)
	if n.Given(2) {
		starts = n.In(2).AsIndices()
	}
	starts = starts.Expand(cache.Dim(0)).Unsqueeze(1)
	places := n.Iota(capacity)
	var token *ir.Value // the one of the update that each place would take
	if n.Choice("mode", "linear", "circular") == "circular" {
		token = places.Sub(starts).Binary(abi.Mod, n.Literal(capacity))
	} else {
		token = places.Sub(checkedBelow(starts, capacity.Sub(count).Plus(1)))
	}
	return gatherInEachBatch(joined, axis, liesBelow(token, count).Select(token.Add(n.Literal(capacity)), places))
}

// liesBelow reports where 0 ≤ x < limit.
func liesBelow(x *ir.Value, limit dim.Expr) *ir.Value {
	return x.Like(0).Compare(abi.LessEqual, x).Binary(abi.And, x.Less(sizeAs(x, limit)))
}

// sizeAs returns a size as a scalar of x's dtype.
func sizeAs(x *ir.Value, size dim.Expr) *ir.Value {
	return sizeAsScalar(x.Graph, size).Cast(x.DType)
}

// checkedBelow returns indices as they are, and fails a run unless 0 ≤ index < limit.
func checkedBelow(indices *ir.Value, limit dim.Expr) *ir.Value {
	// Gather would take a small negative index as counting from the end.
	indices = indices.Less(indices.Like(0)).Select(indices.Sub(sizeAs(indices, limit)), indices)
	return indices.Graph.Iota(limit).Gather(0, indices)
}

// gatherInEachBatch picks slices along an axis of x, by indices [batch, count].
func gatherInEachBatch(x *ir.Value, axis int, indices *ir.Value) *ir.Value {
	between, size := dim.Product(x.Shape[1:axis]), x.Dim(axis)
	runs := x.Dim(0).Mul(between)
	firsts := x.Graph.Iota(runs).Mul(sizeAs(indices, size)).Reshape(x.Dim(0), between, dim.One)
	rows := x.Reshape(slices.Concat([]dim.Expr{runs.Mul(size)}, x.Shape[axis+1:])...)
	return rows.Gather(0, firsts.Add(indices.Unsqueeze(1))).Reshape(ir.With(x.Shape, axis, indices.Dim(1))...)
}
