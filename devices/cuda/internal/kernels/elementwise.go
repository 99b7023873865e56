package kernels

import (
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
)

// function plans a Unary or a Binary, whose own function is one more step of its epilogue.
func (p *Planner) function(own abi.Step, epilogue []abi.Step, inputs []Tensor, out Tensor) {
	if out.DType == abi.Float32 {
		p.mapFloat(append([]abi.Step{own}, epilogue...), inputs, out)
	} else {
		p.elements("mapInteger", elementArgs{function: numberOf(own.Func)}, out, inputs...)
	}
}

func (p *Planner) mapFloat(steps []abi.Step, inputs []Tensor, out Tensor) {
	dims, operands := walkOver(append([]Tensor{out}, inputs...)...)
	args := &mapArgs{width: int32(dims[0]), count: int32(len(steps)), out: operands[0], x: operands[1]}
	dims[0] = ceilDiv(dims[0], 4)
	args.walk = newWalk(dims)
	for i, s := range steps {
		args.steps[i] = mapStep{function: numberOf(s.Func), swap: flag(s.Swap)}
		if s.Input > 0 {
			args.steps[i].z = operands[1+s.Input]
		}
	}
	p.spread("mapFloat", int(args.walk.count), unsafe.Pointer(args))
}

func (p *Planner) elements(kernel string, args elementArgs, out Tensor, inputs ...Tensor) {
	dims, operands := walkOver(append([]Tensor{out}, inputs...)...)
	for i, field := range []*strided{&args.out, &args.a, &args.b, &args.c}[:len(operands)] {
		*field = operands[i]
	}
	args.walk, args.fault = newWalk(dims), p.fault()
	p.spread(kernel, out.Len(), unsafe.Pointer(&args))
}

func (p *Planner) copy(from, to Tensor) {
	if to.DType.Bits() == 32 {
		p.mapFloat(nil, []Tensor{from}, to) // with no steps, it moves bits four elements at a time
	} else {
		p.elements("cast", elementArgs{}, to.asBits(), from.asBits())
	}
}

// gather is a gatherElements of [outer, size, inner] in which the indices are broadcast.
func (p *Planner) gather(axis int, data, indices, out Tensor) {
	outer, size, inner := product(data.Dims[:axis]), data.Dims[axis], product(data.Dims[axis+1:])
	dims := []int{outer, indices.Len(), inner}
	data.Layout, out.Layout = abi.Dense(outer, size, inner), abi.Dense(dims...)
	p.gatherElements(1, data, indices.with(dims, []int{0, 1, 0}), out)
}

func (p *Planner) gatherElements(axis int, data, indices, out Tensor) {
	args := elementArgs{axisSize: int32(data.Dims[axis]), axisStride: data.stride(axis)}
	strides := slices.Clone(data.Strides)
	strides[axis] = 0
	p.elements("gather", args, out.asBits(), data.with(out.Dims, strides).asBits(), indices)
}

func (p *Planner) quantize(inputs []Tensor, out Tensor) {
	codes, lowest := 1<<out.DType.Bits(), 0
	if out.DType.IsSigned() {
		lowest = -codes / 2
	}
	p.elements("quantize", elementArgs{lowest: float32(lowest), highest: float32(lowest + codes - 1)}, out, inputs...)
}

// dequantize merges no axes, since the scales and zeros have other sizes than the codes.
func (p *Planner) dequantize(d abi.Dequantize, inputs []Tensor, out Tensor) {
	last, dims := len(out.Dims)-1, slices.Clone(out.Dims)
	slices.Reverse(dims)
	args := &elementArgs{walk: newWalk(dims), blockAxis: int32(last - d.Axis), block: dividing(min(d.Block, maxElements)), out: strided{data: out.Address}}
	for i, operand := range []*strided{&args.a, &args.b, &args.c} {
		operand.data, operand.dtype = inputs[i].Address, int32(inputs[i].DType)
		for axis := range dims {
			operand.strides[last-axis] = inputs[i].stride(axis)
		}
	}
	p.spread("dequantize", out.Len(), unsafe.Pointer(args))
}

func (p *Planner) rotate(r abi.Rotate, x, cos, sin, out Tensor) {
	angles := func(t Tensor) heads { return heads{data: t.Address, position: t.stride(0), feature: t.stride(1)} }
	p.spread("rotate", out.Len(), unsafe.Pointer(&rotateArgs{
		x: x.heads(), cos: angles(cos), sin: angles(sin), out: out.Address,
		count: int32(out.Len()), pairs: int32(cos.Dims[1]), interleaved: flag(r.Interleaved),
		features: dividing(out.Dims[2]), heads: dividing(out.Dims[1]),
	}))
}

func (p *Planner) literal(values []int, out Tensor) {
	for chunk := range slices.Chunk(values, literalValues) {
		args := &literalArgs{out: out.Address, count: int32(len(chunk))}
		for i, value := range chunk {
			args.values[i] = int64(value)
		}
		p.launch("literal", 1, literalValues, unsafe.Pointer(args))
		out.Address = out.Address.Plus(8 * len(chunk))
	}
}
