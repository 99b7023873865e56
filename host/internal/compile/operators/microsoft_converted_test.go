package operators_test

import (
	"math"
	"testing"
)

func inMicrosoftDomain(cases []opCase) []opCase {
	for i := range cases {
		cases[i].domain = "com.microsoft"
	}
	return cases
}

func TestOperatorsOfConverters(t *testing.T) {
	points := list{f32(0, 0, 3, 4).shaped(2, 2), f32(3, 4, 3, 0, 0, 0).shaped(3, 2)}
	// The second image is 6 7 8 over 9 10 11.
	cropping := func(rows, columns, image int32, box ...float64) list {
		return list{counting(2, 1, 2, 3), f32(box...).shaped(1, 4), vector(image), vector(rows, columns)}
	}
	runCases(t, inMicrosoftDomain([]opCase{
		{op: "GridSample", attrs: attrs{"mode": "bilinear"}, in: list{counting(1, 1, 2, 2), f32(0, 0).shaped(1, 1, 1, 2)}, want: list{f32(1.5).shaped(1, 1, 1, 1)}},
		{op: "Trilu", in: list{counting(2, 2)}, want: list{f32(0, 1, 0, 3).shaped(2, 2)}},
		{op: "Inverse", in: list{f32(0, 2, 4, 0, 1, 2, 3, 4).shaped(2, 2, 2)}, want: list{f32(0, 0.25, 0.5, 0, -2, 1, 1.5, -0.5).shaped(2, 2, 2)}},
		{name: "Inverse of no square", op: "Inverse", in: list{counting(2, 3)}, err: "expected square matrices"},
		{op: "CDist", in: points, want: list{f32(25, 9, 0, 0, 16, 25).shaped(2, 3)}},
		{name: "Euclidean CDist", op: "CDist", attrs: attrs{"metric": "euclidean"}, in: points, want: list{f32(5, 3, 0, 0, 4, 5).shaped(2, 3)}},
		{name: "CDist by another metric", op: "CDist", attrs: attrs{"metric": "cosine"}, in: points, err: "cosine"},
		{op: "CropAndResize", in: cropping(2, 2, 1, 0, 0.25, 1, 1), want: list{f32(6.5, 8, 9.5, 11).shaped(1, 1, 2, 2)}},
		{name: "CropAndResize past the edge", op: "CropAndResize", attrs: attrs{"extrapolation_value": -1.0},
			in: cropping(1, 2, 1, 0, 0.5, 1, 1.25), want: list{f32(8.5, -1).shaped(1, 1, 1, 2)}},
		{name: "CropAndResize to the nearest", op: "CropAndResize", attrs: attrs{"mode": "nearest"},
			in: cropping(1, 2, 0, 0, 0.25, 1, 0.1), want: list{f32(4, 3).shaped(1, 1, 1, 2)}},
		{name: "CropAndResize of no image", op: "CropAndResize", in: cropping(1, 1, 2, 0, 0, 1, 1), err: "out of range"},
		// The hashes are those of scikit-learn's murmurhash3_32.
		{op: "MurmurHash3", attrs: attrs{"seed": 42}, in: list{vector("", "abc", "mortise")}, want: list{vector[uint32](142593372, 1313807976, 388709440)}},
		{name: "MurmurHash3 of integers", op: "MurmurHash3", attrs: attrs{"positive": 0}, in: list{vector[int32](3, -1)}, want: list{vector[int32](847579505, 1982413648)}},
	}))
}

func TestOperatorsOfDiffusionModels(t *testing.T) {
	// Each channel is a group, which standardises to −1 and 1.
	image, scale, bias := f32(1, 20, 3, 10).shaped(1, 1, 2, 2), f32(2, 3), f32(0, 1)
	norm := func(activation, last int) attrs {
		return attrs{"groups": 2, "epsilon": 0.0, "activation": activation, "channels_last": last}
	}
	silu := func(x float64) float64 { return x / (1 + math.Exp(-x)) }
	runCases(t, inMicrosoftDomain([]opCase{
		{op: "GroupNorm", attrs: norm(1, 1), in: list{image, scale, bias}, want: list{f32(silu(-2), silu(4), silu(2), silu(-2)).shaped(1, 1, 2, 2)}},
		{name: "GroupNorm with the channels first", op: "GroupNorm", attrs: norm(0, 0),
			in: list{image.shaped(1, 2, 1, 2), scale, bias}, want: list{f32(-2, 2, -2, 4).shaped(1, 2, 1, 2)}},
		{name: "GroupNorm with another activation", op: "GroupNorm", attrs: norm(2, 1), in: list{image, scale, bias}, err: "activation is 2"},
		{op: "SkipGroupNorm", attrs: norm(0, 1), in: list{image, scale, bias, f32(4, 0, 0, 0).shaped(1, 1, 2, 2), f32(1, 2)},
			want: list{f32(2, 4, -2, -2).shaped(1, 1, 2, 2), f32(6, 22, 4, 12).shaped(1, 1, 2, 2)}},
		{name: "SkipGroupNorm with a row for each image", op: "SkipGroupNorm", attrs: norm(0, 1), in: list{image, scale, bias, f32(1, 2).shaped(1, 2)},
			want: list{f32(-2, 4, 2, -2).shaped(1, 1, 2, 2), f32(2, 22, 4, 12).shaped(1, 1, 2, 2)}},
		{op: "BiasAdd", in: list{counting(1, 2, 2), f32(10, 20), counting(1, 2, 2)}, want: list{f32(10, 22, 14, 26).shaped(1, 2, 2)}},
		{op: "BiasSplitGelu", in: list{counting(1, 1, 4), f32(2, 2, -1, 7)}, want: list{f32(1+math.Erf(math.Sqrt2/2), 30).shaped(1, 1, 2)}},
		{op: "NhwcConv", in: list{counting(1, 1, 3, 2), f32(1, 10, 100, 1000).shaped(1, 1, 2, 2), f32(0.5)},
			want: list{f32(3210.5, 5432.5).shaped(1, 1, 2, 1)}},
	}))
}
