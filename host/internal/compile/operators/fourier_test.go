package operators_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
)

func TestSignals(t *testing.T) {
	signal, side := f32(1, 2, 3, 4).shaped(1, 4, 1), f32(10, 0, -2, 2, -2, 0).shaped(1, 3, 2)
	three, sine := i64(3).shaped(), math.Sqrt(3)/2
	scalar := func(x float64) *array { return f32(x).shaped() }
	runCases(t, []opCase{
		{op: "DFT", attrs: attrs{"onesided": 1}, in: list{signal}, want: list{side}},
		{op: "DFT", attrs: attrs{"onesided": 1, "inverse": 1}, in: list{side}, want: list{signal}},
		{op: "DFT", in: list{signal, three}, want: list{f32(6, 0, -1.5, sine, -1.5, -sine).shaped(1, 3, 2)}},
		{op: "DFT", attrs: attrs{"onesided": 1, "inverse": 1}, in: list{f32(6, 0, -1.5, sine).shaped(1, 2, 2), three}, want: list{f32(1, 2, 3).shaped(1, 3, 1)}},
		{op: "DFT", attrs: attrs{"inverse": 1}, in: list{f32(0, 0, 4, 0).shaped(1, 2, 2), i64(4).shaped()}, want: list{f32(1, 0, 0, 1, -1, 0, 0, -1).shaped(1, 4, 2)}},
		{op: "DFT", opset: 17, in: list{signal.shaped(1, 2, 2, 1)}, want: list{f32(4, 0, 6, 0, -2, 0, -2, 0).shaped(1, 2, 2, 2)}},
		{op: "DFT", in: list{counting(1, 2, 3)}, err: "size 1 or 2"},
		{op: "STFT", in: list{counting(1, 5, 1), i64(2).shaped(), f32(1, 10)}, want: list{f32(10, 0, -10, 0, 32, 0, -28, 0).shaped(1, 2, 2, 2)}},
		{op: "STFT", in: list{signal, three, nil, i64(5).shaped()}, err: "no frames of length 5"},
		{op: "HannWindow", in: list{i64(4).shaped()}, want: list{f32(0, 0.5, 1, 0.5)}},
		{op: "HammingWindow", attrs: attrs{"periodic": 0}, in: list{three}, want: list{f32(4.0/46, 1, 4.0/46)}},
		{op: "BlackmanWindow", attrs: attrs{"output_datatype": abi.Float64}, in: list{i64(4).shaped()}, want: list{vector(0, 0.34, 1, 0.34)}},
		// The edges are at 0, 700 and 2100 Hz, which are the bins 0, 1 and 3.
		{op: "MelWeightMatrix", in: list{i64(1).shaped(), i64(14).shaped(), i64(9800).shaped(), scalar(0), scalar(4900)},
			want: list{f32(0, 1, 0.5, 0, 0, 0, 0, 0).shaped(8, 1)}},
	})
}
