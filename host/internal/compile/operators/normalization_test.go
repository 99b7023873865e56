package operators_test

import (
	"testing"
)

func TestNormalizations(t *testing.T) {
	// Along the last axis, the means are 2 and 14 and the variances 1 and 16.
	x := f32(1, 3, 10, 18).shaped(1, 2, 2)
	like := func(elements ...float64) *array { return f32(elements...).shaped(1, 2, 2) }
	scale, bias := f32(2, 3), f32(0, 10)
	runCases(t, []opCase{
		{op: "LayerNormalization", in: list{x, scale, bias}, want: list{like(-2, 13, -2, 13), f32(2, 14).shaped(1, 2, 1), f32(1, 0.25).shaped(1, 2, 1)}},
		{op: "RMSNormalization", in: list{f32(1, -7), scale}, want: list{f32(0.4, -4.2)}},
		{op: "InstanceNormalization", in: list{x, scale, bias}, want: list{like(-2, 2, 7, 13)}},
		{op: "InstanceNormalization", in: list{x, f32(1), bias}, err: "expected input 1 to have the shape [2], got float32[1]"},
		{op: "GroupNormalization", opset: 18, attrs: attrs{"num_groups": 2}, in: list{x.shaped(1, 4), scale, bias}, want: list{f32(-2, 2, 7, 13).shaped(1, 4)}},
		{op: "GroupNormalization", attrs: attrs{"num_groups": 1}, in: list{x.shaped(2, 2), scale, bias}, want: list{f32(-2, 13, -2, 13).shaped(2, 2)}},
		{op: "GroupNormalization", attrs: attrs{"num_groups": 3}, in: list{x, scale, bias}, err: "do not make 3 groups"},
		{op: "BatchNormalization", in: list{x, scale, bias, f32(1, 10), f32(4, 16)}, want: list{like(0, 2, 10, 16)}},
		{op: "BatchNormalization", attrs: attrs{"training_mode": 1, "momentum": 0.75}, in: list{x, scale, bias, f32(4, 0), f32(0, 4)},
			want: list{like(-2, 2, 7, 13), f32(3.5, 3.5), f32(0.25, 7)}},
		{op: "BatchNormalization", opset: 7, attrs: attrs{"spatial": 0, "epsilon": 1.0},
			in: list{f32(4, 4).shaped(1, 1, 2), scale.shaped(1, 2), bias.shaped(1, 2), counting(1, 2), f32(3, 8).shaped(1, 2)}, want: list{f32(4, 13).shaped(1, 1, 2)}},
		{op: "MeanVarianceNormalization", attrs: attrs{"axes": []int{2}}, in: list{x}, want: list{like(-1, 1, -1, 1)}},
		{op: "LpNormalization", in: list{like(3, -4, 0, 0)}, want: list{like(0.6, -0.8, 0, 0)}},
		{op: "LpNormalization", attrs: attrs{"p": 1}, in: list{f32(1, -3)}, want: list{f32(0.25, -0.75)}},
	})
}
