package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/format/gguf"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() { define("DequantizePacked", dequantizePacked, "format", "shape", "output_dtype") }

func dequantizePacked(n *node) *ir.Tensor {
	n.Require("format", "shape")
	name, dims, dtype := n.Text("format", ""), n.IntList("shape"), n.DType("output_dtype", abi.Float32)
	format := gguf.Formats[name]
	if format == nil {
		ir.Unsupported("the format is %q", name)
	}
	count, err := abi.Count(dims)
	ir.Check(err)
	last := len(dims) - 1
	if last < 0 || dims[last]%format.Elements != 0 || !dtype.IsFloat() {
		ir.Fail("expected floats in rows of whole blocks of %d, got %s", format.Elements, value.Describe(dtype, dims))
	}
	if x, size := n.In(0), count/format.Elements*format.Bytes; x.DType != abi.Uint8 || x.Rank() != 1 || !x.Dim(0).Is(dim.Const(size)) {
		ir.Fail("expected %d bytes for %v in %s, got %v", size, dims, name, x)
	}
	parts, shape := readBlocks(n, format, count), dim.Consts(dims...)
	y := ir.Quantized{
		Codes: parts[0].Reshape(shape...), Zero: parts[0].Like(0),
		Scale:  parts[1].Reshape(ir.With(shape, last, dim.Const(dims[last]/format.Group))...),
		Blocks: abi.Dequantize{Block: format.Group, Axis: last},
	}.Dequantize()
	if format.HasOffsets {
		y = y.Reshape(dim.Consts(count/format.Group, format.Group)...).Add(parts[2].Unsqueeze(1)).Reshape(shape...)
	}
	return y.Cast(dtype)
}

// readBlocks returns the codes, the scales and any offsets of a node's input. Weights
// are read as the model is compiled, and any other input by the host.
func readBlocks(n *node, format *gguf.Format, count int) (parts []*ir.Tensor) {
	read := func(blocks []byte, allocate func(dtype abi.DType, count int) []byte) {
		w := gguf.Weights{
			Codes:  abi.Elements[int8](allocate(abi.Int8, count)),
			Scales: abi.Elements[float32](allocate(abi.Float32, count/format.Group)),
		}
		if format.HasOffsets {
			w.Offsets = abi.Elements[float32](allocate(abi.Float32, count/format.Group))
		}
		format.Read(blocks, w)
	}
	if view, ok := n.In(0).ConstantView(); ok && view.IsDense() {
		read(view.Data[view.Offset:][:view.Len()], func(dtype abi.DType, count int) []byte {
			c := ir.NewConstant(dtype, count)
			parts = append(parts, n.Constant(c))
			return c.Data
		})
		return parts
	}
	for _, part := range n.Host(func(rt lower.Runtime, args []value.Value) (results []value.Value) {
		read(hostTensor(args[0]).Bytes(), func(dtype abi.DType, count int) []byte {
			t := rt.New(dtype, count)
			results = append(results, t)
			return t.Bytes()
		})
		return results
	}, n.In(0)) {
		parts = append(parts, part.(*ir.Tensor))
	}
	return parts
}
