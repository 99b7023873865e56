package operators_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
)

func TestArithmetic(t *testing.T) {
	runCases(t, []opCase{
		{op: "Atan", in: list{f32(1, -inf)}, want: list{f32(math.Pi/4, -math.Pi/2)}},
		{op: "Acosh", in: list{f32(1.25, 0)}, want: list{f32(math.Ln2, nan)}},
		{op: "Sinh", in: list{f32(math.Ln2).shaped()}, want: list{f32(0.75).shaped()}},
		{op: "Add", in: list{f32().shaped(0, 1), f32(1, 2)}, want: list{f32().shaped(0, 2)}},
		{op: "Add", in: list{f32(1, 2), f32(1, 2, 3)}, err: "do not broadcast"},
		{op: "Sub", in: list{f32(1)}, err: "expected 2 inputs, got 1"},
		{op: "Div", in: list{i64(-7, 7), i64(2)}, want: list{i64(-3, 3)}},
		{op: "Div", in: list{i64(1), i64(0)}, err: "zero"},
		{op: "Mod", in: list{i64(-7, 7), i64(3, -3)}, want: list{i64(2, -2)}},
		{op: "Mod", attrs: attrs{"fmod": 1}, in: list{f32(-7, 7), f32(3, -3)}, want: list{f32(-1, 1)}},
		{op: "Max", in: list{f32(1, nan), f32(3), f32(2, 5)}, want: list{f32(3, nan)}},
		{name: "Mean whose sum is beyond float16", op: "Mean",
			in: list{f32(60000).as(abi.Float16), f32(60000).as(abi.Float16)}, want: list{f32(60000).as(abi.Float16)}},
		{name: "Pow to an odd integer that a float32 cannot hold", op: "Pow", in: list{f32(-1), i64(1<<24 + 1)}, want: list{f32(-1)}},
		{name: "Pow as a root", op: "Pow", in: list{f32(4, -inf, -1), f32(0.5)}, want: list{f32(2, inf, nan)}},
		{name: "Pow as one over a root", op: "Pow", in: list{f32(4, -inf, math.Copysign(0, -1)), f32(-0.5)}, want: list{f32(0.5, 0, inf)}},
		{name: "Pow as one over a square", op: "Pow", in: list{f32(-2, 0), f32(-2)}, want: list{f32(0.25, inf)}},
		{name: "Pow as a product", op: "Pow", in: list{i64(-3), i64(4, 4).shaped(2, 1)}, want: list{i64(81, 81).shaped(2, 1)}},
		{op: "Pow", in: list{i64(9, 10), f32(0.5)}, want: list{i64(3, 3)}},
		{op: "Gemm", attrs: attrs{"transB": 1, "alpha": 2.0, "beta": 0.5}, in: list{counting(1, 2), counting(2, 2), f32(10)}, want: list{f32(7, 11).shaped(1, 2)}},
		{op: "Gemm", attrs: attrs{"alpha": 0.5}, in: list{i64(4).shaped(1, 1), i64(4).shaped(1, 1)}, err: "not both whole"},
		{op: "Det", in: list{f32(0, 2, 3, 4, 1, 2, 2, 4).shaped(2, 2, 2)}, want: list{f32(-6, 0)}},
		{op: "Det", in: list{f32(1, 2, 3, 4, 5, 6, 7, 8, 10).shaped(3, 3)}, want: list{f32(-3).shaped()}},
		{op: "Det", in: list{counting(0, 0)}, want: list{f32(1).shaped()}},
		{op: "Det", in: list{counting(2, 3)}, err: "expected square matrices"},
	})
}

func TestLogic(t *testing.T) {
	runCases(t, []opCase{
		{op: "BitwiseNot", in: list{vector[int8](0, 5)}, want: list{vector[int8](-1, -6)}},
		{op: "BitwiseXor", in: list{i64(12, -1), i64(10)}, want: list{i64(6, -11)}},
		{op: "BitShift", attrs: attrs{"direction": "LEFT"}, in: list{vector[uint8](129), vector[uint8](1, 8)}, want: list{vector[uint8](2, 0)}},
		{op: "BitShift", attrs: attrs{"direction": "RIGHT"}, in: list{vector[uint64](1 << 63), vector[uint64](63, 64)}, want: list{vector[uint64](1, 0)}},
		{op: "BitShift", in: list{vector[uint8](1), vector[uint8](1)}, err: "lacks the attribute direction"},
		{op: "IsInf", in: list{f32(-inf, inf, nan, 3e38)}, want: list{vector(true, true, false, false)}},
		{op: "IsInf", attrs: attrs{"detect_positive": 0}, in: list{f32(-inf, inf).as(abi.Float8E5M2)}, want: list{vector(true, false)}},
		{op: "IsInf", attrs: attrs{"detect_positive": 0, "detect_negative": 0}, in: list{f32(inf)}, want: list{vector(false)}},
		{op: "GreaterOrEqual", in: list{f32(1, 2, nan), f32(2)}, want: list{vector(false, true, false)}},
		{op: "Where", in: list{vector(true, false), vector("a"), vector("b", "c")}, want: list{vector("a", "c")}},
	})
}
