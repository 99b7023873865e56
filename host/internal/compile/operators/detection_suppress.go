package operators

import (
	"cmp"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() { define("NonMaxSuppression", nonMaxSuppression, "center_point_box") }

func nonMaxSuppression(n *node) *ir.Tensor {
	boxes, scores := n.In(0).Cast(abi.Float32), n.In(1).Cast(abi.Float32)
	if scores.Rank() != 3 || !slices.EqualFunc(boxes.Shape, []dim.Expr{scores.Dim(0), scores.Dim(2), dim.Const(4)}, dim.Expr.Is) {
		ir.Fail("the boxes %v do not fit the scores %v", boxes, scores)
	}
	halves := splitInto(boxes, 2, dim.Consts(2, 2))
	a, b := halves[0], halves[1]
	if n.Flag("center_point_box", false) {
		a, b = a.Sub(b.Times(0.5)), a.Add(b.Times(0.5))
	}
	setting := func(i int, dtype abi.DType, fallback float64) *ir.Tensor {
		if n.Given(i) {
			return n.In(i).Reshape().Cast(dtype)
		}
		return n.Scalar(dtype, fallback)
	}
	selected := n.Host(suppress, n.Concat(2, a.Min(b), a.Max(b)), scores,
		setting(2, abi.Int64, 0), setting(3, abi.Float32, 0), setting(4, abi.Float32, math.NaN()))[0].(*ir.Tensor)
	return selected.Reshape(selected.Dim(0), dim.Const(3))
}

// suppress takes boxes as their low and high corners, their scores, how many to keep
// of a class, the overlap to allow, and the score to exceed, which is NaN for none.
func suppress(rt lower.Runtime, args []value.Value) []value.Value {
	floats := func(i int) []float32 { return abi.Elements[float32](args[i].(*value.Tensor).Bytes()) }
	boxes, scores, dims := floats(0), floats(1), args[1].(*value.Tensor).Dims
	limit, allowed, least := ir.ReadInts(args[2].(*value.Tensor).View())[0], floats(3)[0], floats(4)[0]
	if !(allowed >= 0 && allowed <= 1) {
		ir.Fail("expected an iou_threshold from 0 to 1, got %v", allowed)
	}
	var selected []int64
	for row := 0; row*dims[2] < len(scores); row++ {
		batch, class := row/dims[1], row%dims[1]
		var kept [][]float32
		for _, i := range bestFirst(scores[row*dims[2]:][:dims[2]], least) {
			if len(kept) >= limit {
				break
			}
			rt.Poll()
			box := boxes[4*(batch*dims[2]+i):][:4]
			if !slices.ContainsFunc(kept, func(other []float32) bool { return overlapOf(box, other) > allowed }) {
				kept, selected = append(kept, box), append(selected, int64(batch), int64(class), int64(i))
			}
		}
	}
	result := rt.New(abi.Int64, len(selected)/3, 3)
	copy(result.Bytes(), abi.Bytes(selected))
	return []value.Value{result}
}

// bestFirst returns the indices of the scores above least, the earlier of equals first.
func bestFirst(scores []float32, least float32) (order []int) {
	for i, score := range scores {
		if score > least || math.IsNaN(float64(least)) {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(scores[j], scores[i]), i-j) })
	return order
}

// overlapOf is the area that two boxes share, over the area that they cover.
func overlapOf(a, b []float32) float32 {
	// The conversions keep the products from being fused, which would move a tie.
	area := func(width, height float32) float32 { return float32(max(width, 0) * max(height, 0)) }
	common := area(min(a[2], b[2])-max(a[0], b[0]), min(a[3], b[3])-max(a[1], b[1]))
	return common / (area(a[2]-a[0], a[3]-a[1]) + area(b[2]-b[0], b[3]-b[1]) - common)
}
