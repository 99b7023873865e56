package operators_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// oneRow returns an image of one channel and one spatial axis.
func oneRow(pixels ...float64) *array { return f32(pixels...).shaped(1, 1, len(pixels)) }

func TestResize(t *testing.T) {
	linear := func(mapping string) attrs { return attrs{"mode": "linear", "coordinate_transformation_mode": mapping} }
	x, double := oneRow(0, 8), f32(1, 1, 2)
	runCases(t, []opCase{
		{name: "nearest", op: "Resize", in: list{counting(1, 2, 1, 2), nil, f32(1, 1, 2, 2)},
			want: list{f32(0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3).shaped(1, 2, 2, 4)}},
		{name: "a tie goes down", op: "Resize", in: list{counting(4), nil, f32(0.5)}, want: list{f32(0, 2)}},
		{name: "a tie goes up", op: "Resize", attrs: attrs{"nearest_mode": "round_prefer_ceil"}, in: list{counting(4), nil, f32(0.5)}, want: list{f32(1, 3)}},
		{name: "a tie under a scale that no float holds", op: "Resize", in: list{counting(7), nil, nil, i64(2)}, want: list{f32(0, 4)},
			attrs: attrs{"nearest_mode": "round_prefer_ceil", "coordinate_transformation_mode": "asymmetric"}},
		{name: "0.7 of 10 is 7", op: "Resize", in: list{zeroed(10), nil, f32(0.7)}, want: list{zeroed(7)}},
		{name: "13/11 of 11 is 13", op: "Resize", in: list{zeroed(11), nil, f32(13.0 / 11)}, want: list{zeroed(13)}},
		{name: "half pixel", op: "Resize", attrs: linear("half_pixel"), in: list{x, nil, double}, want: list{oneRow(0, 2, 6, 8)}},
		{name: "asymmetric", op: "Resize", attrs: linear("asymmetric"), in: list{x, nil, double}, want: list{oneRow(0, 4, 8, 8)}},
		{name: "corners", op: "Resize", attrs: linear("align_corners"), in: list{x, nil, nil, i64(1, 1, 5)}, want: list{oneRow(0, 2, 4, 6, 8)}},
		{name: "corners meet though the scale leaves a fraction", op: "Resize", attrs: linear("align_corners"),
			in: list{counting(4), nil, f32(0.6)}, want: list{f32(0, 3)}},
		{name: "to one element", op: "Resize", attrs: linear("pytorch_half_pixel"), in: list{x, nil, nil, i64(1, 1, 1)}, want: list{oneRow(0)}},
		{name: "crop", op: "Resize", attrs: attrs{"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": -1.0, "axes": []int{-1}},
			in: list{x, f32(0.25, 1.25), nil, i64(3)}, want: list{oneRow(2, 6, -1)}},
		// Half way between two pixels the weights are −3, 19, 19 and −3, over 32.
		{name: "cubic", op: "Resize", attrs: attrs{"mode": "cubic"}, in: list{f32(0, 0, 32, 0), nil, f32(0.5)}, want: list{f32(-3, 19)}},
		// Halving takes the weights 1, 3, 3 and 1, of which one is outside.
		{name: "antialias", op: "Resize", attrs: attrs{"mode": "linear", "antialias": 1, "exclude_outside": 1},
			in: list{f32(0, 7, 0, 0), nil, f32(0.5)}, want: list{f32(3, 1)}},
		{name: "aspect", op: "Resize", attrs: attrs{"keep_aspect_ratio_policy": "not_larger"}, in: list{zeroed(2, 3), nil, nil, i64(3, 9)}, want: list{zeroed(3, 5)}},
		{name: "integers round and saturate", op: "Resize", attrs: attrs{"mode": "cubic"},
			in: list{f32(0, 0, 255, 255).as(tensor.Uint8), nil, f32(0.5)}, want: list{vector[uint8](0, 255)}},
		{name: "opset 11 has empty inputs", op: "Resize", opset: 11, in: list{x, f32(), f32(), i64(1, 1, 4)}, want: list{oneRow(0, 0, 8, 8)}},
		{name: "opset 10 rounds up as it shrinks", op: "Resize", opset: 10, in: list{counting(4), f32(0.6)}, want: list{f32(0, 2)}},
		{op: "Upsample", opset: 7, attrs: attrs{"mode": "linear", "scales": []float64{1, 1, 2}}, in: list{x}, want: list{oneRow(0, 4, 8, 8)}},
		{name: "empty", op: "Resize", attrs: linear("half_pixel"), in: list{zeroed(0, 1, 2), nil, double}, want: list{zeroed(0, 1, 4)}},
		{name: "no scale", op: "Resize", in: list{x, nil, f32(1, 1, 0)}, err: "cannot resize"},
		{name: "both", op: "Resize", in: list{x, nil, double, i64(1, 1, 4)}, err: "either scales or sizes"},
	})
}
