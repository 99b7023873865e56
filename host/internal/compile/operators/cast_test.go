package operators_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

func TestCasts(t *testing.T) {
	to := func(dtype abi.DType, elements ...float64) list { return list{f32(elements...).as(dtype)} }
	large, uneven := list{f32(1e6, -inf, nan, 17)}, list{f32(1, 1.1, 3, 0, inf)}
	runCases(t, []opCase{
		{op: "Cast", attrs: attrs{"to": abi.Float8E4M3FN}, in: large, want: to(abi.Float8E4M3FN, 448, -448, nan, 16)},
		{op: "Cast", attrs: attrs{"to": abi.Float8E5M2, "saturate": 0}, in: large, want: to(abi.Float8E5M2, inf, -inf, nan, 16)},
		{op: "Cast", attrs: attrs{"to": abi.Float8E4M3FNUZ}, in: large, want: to(abi.Float8E4M3FNUZ, 240, -240, nan, 16)},
		{op: "Cast", opset: 21, attrs: attrs{"to": abi.Float8E4M3FNUZ}, in: large, want: to(abi.Float8E4M3FNUZ, 240, nan, nan, 16)},
		{op: "Cast", attrs: attrs{"to": abi.Float8E4M3FN}, in: list{i64(-1000)}, want: to(abi.Float8E4M3FN, -448)},
		{op: "Cast", attrs: attrs{"to": abi.Float8E5M2}, in: list{vector(true, false)}, want: to(abi.Float8E5M2, 1, 0)},
		{op: "Cast", attrs: attrs{"to": abi.Float8E8M0}, in: uneven, want: to(abi.Float8E8M0, 1, 2, 4, 0x1p-127, 0x1p127)},
		{op: "Cast", attrs: attrs{"to": abi.Float8E8M0, "round_mode": "down"}, in: uneven, want: to(abi.Float8E8M0, 1, 1, 2, 0x1p-127, 0x1p127)},
		{op: "Cast", attrs: attrs{"to": abi.Float8E8M0, "round_mode": "nearest", "saturate": 0}, in: uneven, want: to(abi.Float8E8M0, 1, 1, 4, nan, nan)},
		{op: "Cast", attrs: attrs{"to": 14}, in: large, err: "element type 14"},
		{op: "Cast", attrs: attrs{"to": abi.Float8E4M3FN}, in: list{vector("1e6", "-2")}, want: to(abi.Float8E4M3FN, 448, -2)},
		{op: "Cast", attrs: attrs{"to": abi.String}, in: list{i64(-12)}, want: list{vector("-12")}},
		{op: "CastLike", in: list{f32(-1.9, 7), i64().as(abi.Int4)}, want: to(abi.Int4, -1, 7)},
		{name: "a cast there and back rounds, whatever the order of the nodes", nodes: []*onnx.Node{
			nodeOf("Cast", "half", "y0", attrs{"to": abi.Float32}), nodeOf("Cast", "x0", "half", attrs{"to": abi.Float16}),
		}, in: list{f32(2049, 1e5)}, want: list{f32(2048, inf)}},
		{op: "BitCast", attrs: attrs{"to": abi.Uint32}, in: list{f32(1, -2)}, want: list{vector[uint32](0x3f800000, 0xc0000000)}},
		{op: "BitCast", attrs: attrs{"to": abi.Bool}, in: list{vector[int8](0, 1)}, want: list{vector(false, true)}},
		{op: "BitCast", attrs: attrs{"to": abi.Int64}, in: large, err: "of one width, got float32 and int64"},
	})
}
