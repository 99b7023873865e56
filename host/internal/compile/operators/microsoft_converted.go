package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// Converters write these where ONNX has no such operator, or had none at the time.

func init() {
	define("com.microsoft::GridSample", gridSample, "mode", "padding_mode", "align_corners")
	define("com.microsoft::Trilu", trilu, "upper")
	define("com.microsoft::Inverse", inverse)
	define("com.microsoft::CDist", formula(pairwiseDistances), "metric")
	define("com.microsoft::CropAndResize", formula(cropAndResize), "extrapolation_value", "mode")
}

// pairwiseDistances has a row for each row of a, and a column for each row of the second input.
func pairwiseDistances(n *node, a *ir.Tensor) *ir.Tensor {
	b := working(n.In(1))
	if a.Rank() != 2 || b.Rank() != 2 {
		ir.Fail("expected two matrices, got %v and %v", n.In(0), n.In(1))
	}
	squares := squaredDistances(a, b.Transpose(1, 0)).Max(a.Like(0)) // which rounding can take below zero
	if n.Choice("metric", "sqeuclidean", "euclidean") == "euclidean" {
		return squares.Unary(abi.Sqrt)
	}
	return squares
}

// squaredDistances compares each row with each column, by way of one product.
func squaredDistances(rows, columns *ir.Tensor) *ir.Tensor {
	squares := rows.Mul(rows).Reduce(abi.Add, 1).Add(columns.Mul(columns).Reduce(abi.Add, 0))
	return squares.Sub(rows.MatMul(columns).Times(2))
}

// cropAndResize is how TensorFlow's detectors cut out their boxes. A box is top, left,
// bottom and right, where 0 and 1 are the centres of the image's outer pixels.
func cropAndResize(n *node, x *ir.Tensor) *ir.Tensor {
	boxes, images, size := n.In(1).Cast(x.DType), n.In(2), sizes(n, 3)
	if x.Rank() != 4 || images.Rank() != 1 || len(size) != 2 ||
		!slices.EqualFunc(boxes.Shape, []dim.Expr{images.Dim(0), dim.Const(4)}, dim.Expr.Is) {
		ir.Fail("the boxes %v, their indices %v and the size %v do not fit the image %v", boxes, images, size, x)
	}
	image, taps, inside := channelsLast(x), make([][]imageTap, 2), n.Scalar(abi.Bool, 1)
	for axis, length := range spatial(image) {
		edge := func(i int) *ir.Tensor { return itemOf(boxes, 1, i).Mul(sizeAs(x, length.Plus(-1))).Unsqueeze(1) }
		places := spreadBetween(edge(axis), edge(axis+2), size[axis]).Unsqueeze(2 - axis)
		inside = inside.Binary(abi.And, clampedPlaces(places, length).Equal(places))
		if n.Choice("mode", "bilinear", "nearest") == "nearest" {
			taps[axis] = []imageTap{{places: places.Plus(0.5).Unary(abi.Floor)}}
		} else {
			taps[axis] = tapsAround(places, 1, linearWeight)
		}
	}
	crops := sampleImages(image, checkedBelow(images.AsIndices(), x.Dim(0)), taps)
	return channelsFirst(inside.Unsqueeze(3).Select(crops, x.Like(n.Float("extrapolation_value", 0))))
}

// spreadBetween returns count places from start to end, or the middle if count is 1.
func spreadBetween(start, end *ir.Tensor, count dim.Expr) *ir.Tensor {
	if count.Is(dim.One) {
		return start.Add(end).Times(0.5)
	}
	i, gaps := start.Graph.Iota(count).Cast(start.DType), sizeAs(start, count.Plus(-1))
	// Rounding must not take the last place past the end, which may be the image's.
	return i.Equal(gaps).Select(end, i.Mul(end.Sub(start).Div(gaps)).Add(start))
}
