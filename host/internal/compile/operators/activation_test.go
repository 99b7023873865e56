package operators_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

func TestActivations(t *testing.T) {
	const ln2 = math.Ln2
	runCases(t, []opCase{
		{op: "LeakyRelu", in: list{f32(-100, 3, nan, inf)}, want: list{f32(-1, 3, nan, inf)}},
		{op: "LeakyRelu", attrs: attrs{"alpha": 2.0}, in: list{f32(-1, 3)}, want: list{f32(-2, 3)}},
		{op: "PRelu", in: list{f32(-1, 2, -3, -4).shaped(2, 2), f32(2, -1).shaped(2, 1)}, want: list{f32(-2, 2, 3, 4).shaped(2, 2)}},
		{op: "PRelu", in: list{f32(1).shaped(), f32(1, 2)}, err: "cannot broadcast"},
		{op: "ThresholdedRelu", in: list{f32(1, 1.5)}, want: list{f32(0, 1.5)}},
		{op: "Shrink", attrs: attrs{"bias": 1.0, "lambd": 1.5}, in: list{i64(-3, 1, 2)}, want: list{i64(-2, 0, 1)}},
		{op: "HardSigmoid", in: list{f32(-3, 1, 3)}, want: list{f32(0, 0.7, 1)}},
		{op: "HardSwish", in: list{f32(-4, 1.5, 4)}, want: list{f32(0, 1.125, 4)}},
		{op: "Elu", attrs: attrs{"alpha": 3.0}, in: list{f32(-ln2, 200, -inf)}, want: list{f32(-1.5, 200, -3)}},
		{op: "Selu", in: list{f32(-inf, 1)}, want: list{f32(-1.7580993, 1.050701)}},
		{op: "Celu", attrs: attrs{"alpha": 2.0}, in: list{f32(-2*ln2, 1)}, want: list{f32(-1, 1)}},
		{op: "Softsign", in: list{f32(-3, 1)}, want: list{f32(-0.75, 0.5)}},
		{op: "Softplus", in: list{f32(0, 1000, -inf, inf)}, want: list{f32(ln2, 1000, 0, inf)}},
		{name: "Softplus keeps a small result", nodes: []*onnx.Node{nodeOf("Softplus", "x0", "s", nil), nodeOf("Log", "s", "y0", nil)},
			in: list{f32(-30)}, want: list{f32(-30)}},
		{op: "Mish", in: list{f32(ln2, 1000, -1000)}, want: list{f32(0.8*ln2, 1000, 0)}},
		{op: "Swish", attrs: attrs{"alpha": ln2}, in: list{f32(2)}, want: list{f32(1.6)}},
		{op: "Clip", opset: 7, attrs: attrs{"min": 0.0}, in: list{f32(-1, inf)}, want: list{f32(0, math.MaxFloat32)}},
		{op: "Clip", in: list{f32(1), f32(1, 2)}, err: "expected one element as input 1, got float32[2]"},
		{name: "Clip with min above max", op: "Clip", in: list{i64(0, 9), i64(5).shaped(), i64(2).shaped()}, want: list{i64(2, 2)}},
		{name: "an empty name is no edge", nodes: []*onnx.Node{
			{Op: "Clip", Inputs: []string{"x0", "", "x1"}, Outputs: []string{"c"}},
			{Op: "Dropout", Inputs: []string{"c"}, Outputs: []string{"y0", ""}},
		}, in: list{f32(-5, 9), f32(4).shaped()}, want: list{f32(-5, 4)}},
	})
}

func TestSoftmaxFamily(t *testing.T) {
	const ln2 = math.Ln2
	zeros := f32(0, 0, 0, 0).shaped(1, 2, 2)
	runCases(t, []opCase{
		{op: "Softmax", opset: 11, in: list{zeros}, want: list{f32(0.25, 0.25, 0.25, 0.25).shaped(1, 2, 2)}},
		{op: "Softmax", attrs: attrs{"axis": 1}, in: list{zeros}, want: list{f32(0.5, 0.5, 0.5, 0.5).shaped(1, 2, 2)}},
		{name: "a tiny log-probability", in: list{f32(0, -20), f32(1e9)}, want: list{f32(-2.0611536, -2e10)},
			nodes: []*onnx.Node{nodeOf("LogSoftmax", "x0", "logs", nil), nodeOf("Mul", "logs x1", "y0", nil)}},
		{op: "LogSoftmax", in: list{f32(1000, 1000, 0, -inf)}, want: list{f32(-ln2, -ln2, -1000-ln2, -inf)}},
		{op: "Hardmax", attrs: attrs{"axis": 0}, in: list{f32(1, 5, 2, 5).shaped(2, 2)}, want: list{f32(0, 1, 1, 0).shaped(2, 2)}},
		{op: "Hardmax", in: list{counting(2, 0)}, want: list{counting(2, 0)}},
	})
}
