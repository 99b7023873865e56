package operators_test

import "testing"

func TestGridSample(t *testing.T) {
	// Aligned, these are at the pixels −1, 0.5 and 3.5.
	x, grid := oneRow(2, 4, 8), f32(-2, -0.5, 2.5).shaped(1, 3, 1)
	padded := func(mode string) attrs { return attrs{"align_corners": 1, "padding_mode": mode} }
	runCases(t, []opCase{
		{name: "zeros", op: "GridSample", attrs: padded("zeros"), in: list{x, grid}, want: list{oneRow(0, 3, 0)}},
		{name: "border", op: "GridSample", attrs: padded("border"), in: list{x, grid}, want: list{oneRow(2, 3, 8)}},
		{name: "reflection", op: "GridSample", attrs: padded("reflection"), in: list{x, grid}, want: list{oneRow(4, 3, 3)}},
		{name: "NaN is the near edge", op: "GridSample", attrs: padded("zeros"), in: list{x, f32(nan).shaped(1, 1, 1)}, want: list{oneRow(2)}},
		{name: "x comes first", op: "GridSample", attrs: attrs{"mode": "nearest"},
			in: list{counting(2, 1, 2, 2), f32(0.5, -0.5, -0.5, 0.5).shaped(2, 1, 1, 2)}, want: list{f32(1, 6).shaped(2, 1, 1, 1)}},
		{name: "edges, and infinity", op: "GridSample", in: list{x, f32(-1, 1, inf).shaped(1, 3, 1)}, want: list{oneRow(1, 4, 0)}},
		{name: "cubic", op: "GridSample", attrs: attrs{"mode": "cubic"}, in: list{oneRow(32, 64, 0, 0), zeroed(1, 1, 1)}, want: list{oneRow(35)}},
		{op: "AffineGrid", in: list{f32(2, 0, 10, 1, 3, 0).shaped(1, 2, 3), i64(1, 1, 1, 2)}, want: list{f32(9, -0.5, 11, 0.5).shaped(1, 1, 2, 2)}},
	})
}

func TestRegions(t *testing.T) {
	// The image is 4·row + column, so a mean is its value at the bin's centre.
	x, box := counting(1, 1, 4, 4), f32(2, 2, 6, 4).shaped(1, 4)
	halves := attrs{"spatial_scale": 0.5, "output_width": 2}
	runCases(t, []opCase{
		{op: "RoiAlign", attrs: halves, in: list{x, box, i64(0)}, want: list{f32(5, 6).shaped(1, 1, 1, 2)}},
		{name: "opset 10 has no half pixel", op: "RoiAlign", opset: 10, attrs: halves, in: list{x, box, i64(0)}, want: list{f32(7.5, 8.5).shaped(1, 1, 1, 2)}},
		{name: "the greatest share", op: "RoiAlign", attrs: attrs{"mode": "max"}, in: list{x, f32(0.5, 0.5, 1.5, 1.5).shaped(1, 4), i64(0)}, want: list{f32(1.25).shaped(1, 1, 1, 1)}},
		{name: "no boxes", op: "RoiAlign", in: list{x, zeroed(0, 4), i64()}, want: list{zeroed(0, 1, 1, 1)}},
		{name: "another image", op: "RoiAlign", in: list{x, box, i64(1)}, err: "box 0 is in image 1"},
		{name: "endless", op: "RoiAlign", in: list{x, f32(0, 0, inf, 1).shaped(1, 4), i64(0)}, err: "not finite"},
		{op: "MaxRoiPool", attrs: attrs{"pooled_shape": []int{1, 3}}, in: list{x, f32(0, 0, 0, 5, 0.5).shaped(1, 5)}, want: list{f32(5, 7, 0).shaped(1, 1, 1, 3)}},
	})
}

func TestNonMaxSuppression(t *testing.T) {
	// The second box, whose corners are swapped, covers half of the first.
	boxes, scores := f32(0, 0, 1, 2, 1, 1, 0, 0, 5, 5, 6, 6).shaped(1, 3, 4), f32(0.5, 0.9, 0.5).shaped(1, 1, 3)
	runCases(t, []opCase{
		{name: "suppressed", op: "NonMaxSuppression", in: list{boxes, scores, i64(9), f32(0.4)}, want: list{i64(0, 0, 1, 0, 0, 2).shaped(2, 3)}},
		{name: "on the threshold, and limited", op: "NonMaxSuppression", in: list{boxes, scores, i64(2), f32(0.5)}, want: list{i64(0, 0, 1, 0, 0, 0).shaped(2, 3)}},
		{name: "a score must exceed", op: "NonMaxSuppression", in: list{boxes, scores, i64(9), f32(1), f32(0.5)}, want: list{i64(0, 0, 1).shaped(1, 3)}},
		{name: "centres", op: "NonMaxSuppression", attrs: attrs{"center_point_box": 1},
			in: list{f32(0, 0, 2, 2, 2, 2, 1, 1).shaped(1, 2, 4), f32(1, 2).shaped(1, 1, 2), i64(9)}, want: list{i64(0, 0, 1, 0, 0, 0).shaped(2, 3)}},
		{name: "none by default", op: "NonMaxSuppression", in: list{boxes, scores}, want: list{i64().shaped(0, 3)}},
		{name: "bad threshold", op: "NonMaxSuppression", in: list{boxes, scores, i64(1), f32(2)}, err: "iou_threshold"},
	})
}
