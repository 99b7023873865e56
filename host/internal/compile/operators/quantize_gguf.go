package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/blocks"
)

func init() {
	define("DequantizePacked", func(n *node) *ir.Tensor {
		read := dequantizePacked
		if n.Origin.Precision().IsInteger() {
			read = blockWeights
		}
		return read(n).Cast(n.DType("output_dtype", abi.Float32))
	}, "format", "shape", "output_dtype")
	define("tenon::Blocks", blockWeights, "format", "shape")
}

// blockWeights is DequantizePacked for a matrix of weights, whose products may round their
// other side as [abi.QuantizedMatMul] says.
func blockWeights(n *node) *ir.Tensor {
	format, dims := blocksOf(n)
	if !n.In(0).IsConstant() || format.Bits == 0 || len(dims) != 2 || dims[0]*dims[1] == 0 {
		return dequantizePacked(n)
	}
	return n.In(0).Reshape(dim.Consts(dims[0], dims[1]/format.Elements*format.Bytes)...).Decode(n.Text("format", ""))
}

// blocksOf returns the format and the dimensions of a node whose input fits them.
func blocksOf(n *node) (*blocks.Format, []int) {
	n.Require("format", "shape")
	name, dims, dtype := n.Text("format", ""), n.IntList("shape"), n.DType("output_dtype", abi.Float32)
	format := blocks.Formats[name]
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
	return format, dims
}

func dequantizePacked(n *node) *ir.Tensor {
	format, dims := blocksOf(n)
	count, last := abi.Layout{Dims: dims}.Len(), len(dims)-1
	parts, shape := readBlocks(n, format, count), dim.Consts(dims...)
	y := ir.Quantized{
		Codes: parts[0].Reshape(shape...), Zero: parts[0].Like(0),
		Scale:  parts[1].Reshape(ir.With(shape, last, dim.Const(dims[last]/format.Group))...),
		Blocks: abi.Dequantize{Block: format.Group, Axis: last},
	}.Dequantize()
	if format.HasOffsets {
		y = y.Reshape(dim.Consts(count/format.Group, format.Group)...).Add(parts[2].Unsqueeze(1)).Reshape(shape...)
	}
	return y
}

// readBlocks returns the codes, the scales and any offsets of a node's input. Weights
// are read as the model is compiled, and any other input by the host.
func readBlocks(n *node, format *blocks.Format, count int) (parts []*ir.Tensor) {
	read := func(data []byte, allocate func(dtype abi.DType, count int) []byte) {
		w := blocks.Weights{
			Codes:  abi.Elements[int8](allocate(abi.Int8, count)),
			Scales: abi.Elements[float32](allocate(abi.Float32, count/format.Group)),
		}
		if format.HasOffsets {
			w.Offsets = abi.Elements[float32](allocate(abi.Float32, count/format.Group))
		}
		format.Read(data, w)
	}
	if view, ok := n.In(0).ConstantView(); ok && view.IsDense() {
		read(view.Data[view.Offset:][:view.Len()], func(dtype abi.DType, count int) []byte {
			c := ir.NewConstant(dtype, count)
			parts = append(parts, n.Constant(c))
			return c.Bytes()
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
