package operators_test

import (
	"math"
	"testing"
)

func TestLosses(t *testing.T) {
	const likelihood, ln2 = "NegativeLogLikelihoodLoss", math.Ln2
	logs := f32(-1, -2, -3, -4, -inf, -6).shaped(3, 2)
	runCases(t, []opCase{
		{op: likelihood, in: list{logs, i64(0, 1, 1), f32(2, 1)}, want: list{f32(3).shaped()}},
		{op: likelihood, attrs: attrs{"ignore_index": -100}, in: list{logs, i64(0, 1, -100)}, want: list{f32(2.5).shaped()}},
		{op: likelihood, attrs: attrs{"reduction": "none"}, in: list{logs, vector[int32](1, 0, 1)}, want: list{f32(2, 3, 6)}},
		{op: likelihood, in: list{logs, i64(0, 1, -1)}, err: "expected a class from 0 to 1, got -1"},
		{op: likelihood, in: list{logs, i64(0)}, err: "expected targets of shape [3]"},
		{op: "SoftmaxCrossEntropyLoss", attrs: attrs{"reduction": "sum"}, in: list{f32(5, 5, 0, -50).shaped(2, 2), i64(0, 1)},
			want: list{f32(50 + ln2).shaped(), f32(-ln2, -ln2, 0, -50).shaped(2, 2)}},
	})
}

func TestOptimizers(t *testing.T) {
	const training = "ai.onnx.preview.training"
	rate, first, second := f32(0.5).shaped(), i64(0).shaped(), i64(1).shaped()
	momentum := func(mode string) attrs {
		return attrs{"alpha": 0.5, "beta": 0.25, "norm_coefficient": 2.0, "mode": mode}
	}
	runCases(t, []opCase{
		{op: "Adagrad", domain: training, attrs: attrs{"decay_factor": 1.0}, in: list{rate, second, f32(1), f32(2), f32(3), f32(4), f32(16), f32(0)},
			want: list{f32(0.85), f32(1.75), f32(25), f32(16)}},
		{op: "Adam", domain: training, attrs: attrs{"alpha": 0.75, "beta": 0.75}, in: list{rate, second, f32(3), f32(4), f32(0), f32(0)},
			want: list{f32(2.5), f32(1), f32(4)}},
		{op: "Momentum", domain: training, attrs: momentum("standard"), in: list{rate, first, f32(1), f32(2), f32(4)}, want: list{f32(-2), f32(6)}},
		{op: "Momentum", domain: training, attrs: momentum("nesterov"), in: list{rate, second, f32(1), f32(2), f32(4)}, want: list{f32(-1.75), f32(3)}},
		{op: "Adam", domain: training, in: list{rate, first, f32(1)}, err: "then 4 for each tensor"},
	})
}
