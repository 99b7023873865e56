package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// Quantized is a tensor that stands for (Codes − Zero)·Scale. Scale and Zero broadcast
// to the shape of Codes or, if there are blocks, to that with one element for each.
type Quantized struct {
	Codes, Scale, Zero *Tensor
	Blocks             abi.Dequantize
}

// Spread returns q with Scale and Zero broadcast.
func (q Quantized) Spread() Quantized {
	shape := q.Codes.Shape
	if b := q.Blocks; b.Block > 0 {
		shape = With(shape, b.Axis, shape[b.Axis].CeilDiv(dim.Const(b.Block)))
	}
	q.Scale, q.Zero = q.Scale.Expand(shape...), q.Zero.Expand(shape...)
	return q
}

// Dequantize returns what q stands for, in the dtype of its scale. It does not fold
// what may be weights, however few, so that a pass can still see their codes.
func (q Quantized) Dequantize() *Tensor {
	q = q.Spread()
	q.Codes.mustBeNumeric()
	q.Zero.mustBeNumeric()
	if !q.Scale.DType.IsFloat() {
		Fail("expected a scale of floats, got %v", q.Scale)
	}
	g := q.Codes.Graph
	v := Tensor{Op: q.Blocks, Inputs: []*Tensor{q.Codes, q.Scale, q.Zero}, DType: q.Scale.DType, Shape: q.Codes.Shape}
	if q.Codes.Rank() >= 2 && q.Codes.DType.Bits() < 32 {
		return g.keep(g.newValue(v))
	}
	return g.Add(v)
}

// Gather picks whole slices of q along an axis.
func (q Quantized) Gather(axis int, indices *Tensor) Quantized {
	q, axis = q.Spread(), q.Codes.Axis(axis)
	places := indices
	if b := q.Blocks; b.Block > 0 && b.Axis == axis {
		places, q.Blocks = q.blockOfEach().Gather(0, indices), abi.Dequantize{}
	}
	pick := func(x *Tensor) *Tensor {
		if x = x.Unrepeated(); x.Varies(axis) {
			return x.Gather(axis, places)
		}
		return x.Reshape(slices.Concat(x.Shape[:axis], slices.Repeat([]dim.Expr{dim.One}, indices.Rank()), x.Shape[axis+1:])...)
	}
	q.Codes, q.Scale, q.Zero = q.Codes.Gather(axis, indices), pick(q.Scale), pick(q.Zero)
	if q.Blocks.Axis > axis {
		q.Blocks.Axis += indices.Rank() - 1
	}
	return q
}

// Unblocked returns q with the scale and zero of each block repeated for its elements.
func (q Quantized) Unblocked() Quantized {
	if q.Blocks.Block == 0 {
		return q
	}
	q = q.Spread()
	axis, block := q.Blocks.Axis, q.blockOfEach()
	return Quantized{Codes: q.Codes, Scale: q.Scale.Gather(axis, block), Zero: q.Zero.Gather(axis, block)}
}

// blockOfEach returns the block of each index along the axis that has blocks.
func (q Quantized) blockOfEach() *Tensor {
	g := q.Codes.Graph
	return g.Iota(q.Codes.Dim(q.Blocks.Axis)).Div(g.Ints(q.Blocks.Block))
}

// Bounds returns the least and the greatest among zero and v's elements.
func (v *Tensor) Bounds() (low, high *Tensor) {
	both := v.Graph.Apply(abi.Bounds{}, v.DType, dim.Consts(2), v)
	return both.Slice(0, dim.Zero, dim.One, 1).Reshape(), both.Slice(0, dim.One, dim.One, 1).Reshape()
}

// Quantize returns the integer codes of v, in the dtype of zero.
func (v *Tensor) Quantize(scale, zero *Tensor) *Tensor {
	return v.Graph.Apply(abi.Quantize{}, zero.DType, v.Shape,
		v.Cast(abi.Float32), scale.Cast(abi.Float32).Expand(v.Shape...), zero.Expand(v.Shape...))
}

// Varies reports whether v's elements can differ along an axis.
func (v *Tensor) Varies(axis int) bool {
	l, ok := v.Layout()
	return v.Dim(axis) != dim.One && (!ok || l.Strides[v.Axis(axis)] != dim.Zero)
}

// Unrepeated returns v with size 1 along the axes that it is broadcast along.
func (v *Tensor) Unrepeated() *Tensor {
	for axis := range v.Shape {
		if !v.Varies(axis) {
			v = v.Slice(axis, dim.Zero, dim.One, 1)
		}
	}
	return v
}

// Unpack splits each Uint8 along v's last axis into unsigned fields of 2, 4 or 8
// bits, the lowest first. A constant shares its bytes with the result.
func (v *Tensor) Unpack(bits int) *Tensor {
	dtype, narrow := map[int]abi.DType{2: abi.Uint2, 4: abi.Uint4}[bits]
	switch {
	case v.DType != abi.Uint8:
		Fail("expected codes packed in uint8, got %v", v)
	case bits == 8:
		return v
	case !narrow:
		Unsupported("expected codes of 2, 4 or 8 bits, got %d", bits)
	}
	shape := With(v.Shape, v.Axis(-1), v.Dim(-1).Times(8/bits))
	l, _ := v.Layout()
	if c, ok := v.Base().Op.(*Constant); ok && l.Base != nil && l.IsWhole() {
		fields := *c
		fields.DType, fields.Dims = dtype, dim.Statics(shape)
		return v.Graph.Constant(&fields)
	}
	places := v.Graph.Floats(abi.Uint8, map[int][]float64{2: {1, 4, 16, 64}, 4: {1, 16}}[bits]...)
	return v.Unsqueeze(-1).Div(places).Binary(abi.And, v.Like(float64(int(1)<<bits-1))).Reshape(shape...)
}
