package operators_test

import (
	"math"
	"testing"
)

func TestWithdrawnOperators(t *testing.T) {
	both, image := attrs{"alpha": 2.0, "beta": 3.0}, counting(1, 1, 3, 4)
	runCases(t, []opCase{
		{op: "Affine", opset: 8, attrs: both, in: list{f32(1, -1)}, want: list{f32(5, 1)}},
		{op: "ScaledTanh", opset: 8, attrs: both, in: list{f32(0.5)}, want: list{f32(2 * math.Tanh(1.5))}},
		{op: "ParametricSoftplus", opset: 8, attrs: both, in: list{f32(0, 100)}, want: list{f32(2*math.Ln2, 600)}},
		{op: "Scale", opset: 8, attrs: attrs{"scale": 3.0}, in: list{f32(2)}, want: list{f32(6)}},
		{op: "ImageScaler", opset: 8, attrs: attrs{"scale": 2.0, "bias": []float64{10, 20}},
			in: list{counting(1, 2, 1, 2)}, want: list{f32(10, 12, 24, 26).shaped(1, 2, 1, 2)}},
		{name: "Crop by its border", op: "Crop", opset: 8, attrs: attrs{"border": []int{1, 2, 1, 0}},
			in: list{image}, want: list{f32(9, 10).shaped(1, 1, 1, 2)}},
		{name: "Crop to a size", op: "Crop", opset: 8, attrs: attrs{"border": []int{1, 0, 0, 0}, "scale": []int{2, 1}},
			in: list{image}, want: list{f32(1, 5).shaped(1, 1, 2, 1)}},
		{name: "Crop too far", op: "Crop", opset: 8, attrs: attrs{"border": []int{3, 0, 2, 0}}, in: list{image}, err: "no range from 3 to 2"},
		{name: "DynamicSlice with no bounds", op: "DynamicSlice", opset: 9, in: list{image}, err: "starts"},
		{op: "DynamicSlice", opset: 9, in: list{image, i64(-1), i64(9), i64(3)}, want: list{f32(3, 7, 11).shaped(1, 1, 3, 1)}},
	})
}
