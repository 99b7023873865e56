package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	// accuracy_level only permits less precision than float32.
	define("com.microsoft::MatMulNBits", matMulNBits, "K", "N", "bits", "block_size", "accuracy_level", "weight_prepacked")
	define("com.microsoft::MatMulBnb4", matMulBnb4, "K", "N", "block_size", "quant_type", "transB", "training_mode")
	define("com.microsoft::GatherBlockQuantized", gatherBlockQuantized, "gather_axis", "quantize_axis", "block_size", "bits")
}

func blockSize(n *node) int {
	block := n.Int("block_size", 128)
	if block < 1 {
		ir.Fail("expected a positive block_size, got %d", block)
	}
	return block
}

// middleCode is the zero point of unsigned fields that come without one.
func middleCode(fields *ir.Tensor, bits int) *ir.Tensor {
	return fields.Like(float64(int(1) << (bits - 1)))
}

func matMulNBits(n *node) *ir.Tensor {
	n.Require("K", "N", "block_size")
	refuseUnlessZero(n, "weight_prepacked")
	if n.Given(4) {
		ir.Unsupported("it has g_idx, which reorders the blocks")
	}
	depth, cols, bits, block := dim.Const(n.Int("K", 0)), dim.Const(n.Int("N", 0)), n.Int("bits", 4), blockSize(n)
	blocks := depth.CeilDiv(dim.Const(block))
	// Each input has a run of elements for each column, which may end in padding.
	byColumns := func(x *ir.Tensor, run, used dim.Expr) *ir.Tensor {
		return x.Reshape(cols, run).Range(1, dim.Zero, used).Transpose(1, 0)
	}
	w := ir.Quantized{
		Codes:  byColumns(n.In(1).Unpack(bits), blocks.Times(block), depth),
		Scale:  byColumns(n.In(2), blocks, blocks),
		Blocks: abi.Dequantize{Block: block},
	}
	switch zero := n.Optional(3); {
	case zero == nil:
		w.Zero = middleCode(w.Codes, bits)
	case zero.DType.IsFloat():
		w.Zero = byColumns(zero, blocks, blocks)
	default:
		w.Zero = byColumns(zero.Unpack(bits), blocks.CeilDiv(dim.Const(8/bits)).Times(8/bits), blocks)
	}
	return plusQuantBias(n.In(0).BlockMatMul(w), n.Optional(5))
}

// bnb4Levels are what each code stands for in the two formats of bitsandbytes, FP4 and NF4.
var bnb4Levels = map[int][]float64{
	0: {0, 1.0 / 192, 2.0 / 3, 1, 1.0 / 3, 0.5, 1.0 / 6, 0.25, 0, -1.0 / 192, -2.0 / 3, -1, -1.0 / 3, -0.5, -1.0 / 6, -0.25},
	1: {-1, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.091050036, 0,
		0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1},
}

func matMulBnb4(n *node) *ir.Tensor {
	n.Require("K", "N", "block_size", "quant_type")
	levels := bnb4Levels[n.Int("quant_type", 0)]
	if levels == nil {
		ir.Unsupported("quant_type is %d", n.Int("quant_type", 0))
	}
	depth, cols := dim.Const(n.Int("K", 0)), dim.Const(n.Int("N", 0))
	// The first code of a byte is its high half, and blocks run on from one column to the next.
	var pairs []float64
	for b := range 256 {
		pairs = append(pairs, levels[b>>4], levels[b&15])
	}
	if n.In(1).DType != abi.Uint8 {
		ir.Fail("expected codes packed in uint8, got %v", n.In(1))
	}
	table := n.Floats(n.In(2).DType, pairs...).Reshape(dim.Consts(256, 2)...)
	w := ir.Quantized{
		Codes: mergeFrom(table.Gather(0, n.In(1).Cast(abi.Int32)), 0).Range(0, dim.Zero, depth.Mul(cols)),
		Scale: mergeFrom(n.In(2), 0), Zero: table.Like(0), Blocks: abi.Dequantize{Block: blockSize(n)},
	}.Dequantize().Reshape(cols, depth)
	if n.Flag("transB", true) {
		w = w.Transpose(1, 0)
	}
	return n.In(0).MatMul(w)
}

func gatherBlockQuantized(n *node) *ir.Tensor {
	data, bits := n.In(0), n.Int("bits", 4)
	axis, gatherAxis := data.Axis(n.Int("quantize_axis", 1)), data.Axis(n.Int("gather_axis", 0))
	table := ir.Quantized{Codes: data, Scale: n.In(2), Zero: zeroPoint(n, 3, data.DType), Blocks: abi.Dequantize{Block: blockSize(n), Axis: axis}}
	ir.SameDType(data, table.Zero)
	if table.Scale.Rank() != data.Rank() {
		ir.Fail("the scales %v do not fit the table %v", table.Scale, data)
	}
	if data.DType == abi.Uint8 {
		table.Codes = data.Unpack(bits)
		table.Zero = middleCode(table.Codes, bits)
		if n.Given(3) {
			table.Zero = n.In(3).Unpack(bits).Range(-1, dim.Zero, table.Scale.Dim(-1))
		}
	}
	return table.Gather(gatherAxis, n.In(1)).Dequantize()
}
