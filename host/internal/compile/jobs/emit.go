package jobs

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// emitter writes one job's program and the expressions of its binding.
type emitter struct {
	*builder
	job     *Job
	indices map[*buffer]int
}

func (b *builder) emit() {
	var e emitter
	for step, v := range b.steps {
		if job := b.schedule.Jobs[b.jobOf(v)]; job != e.job {
			job.DeviceIndex = slices.Index(b.schedule.Devices, job.Device)
			e = emitter{b, job, map[*buffer]int{}}
		}
		e.job.steps = append(e.job.steps, Step{Op: v.OpName(), Node: v.Label})
		switch op := v.Op.(type) {
		case ir.Concat:
			e.concat(v, op.Axis)
		case ir.ReplaceLayer:
			e.replaceLayer(v, op.Layer)
		case ir.Blank:
		default:
			e.primitive(v)
		}
		if b.Poison && !b.NoGC {
			e.poisonFreed(v, step)
		}
	}
}

func (e *emitter) primitive(v *ir.Tensor) {
	node := v.Node()
	for i, in := range v.Inputs {
		node.Inputs[i] = e.operand(layoutOf(in))
	}
	node.Outputs[0] = e.operand(layoutOf(v))
	e.job.words = append(e.job.words, v.Params...)
	e.job.Program.Nodes = append(e.job.Program.Nodes, *node)
}

func (e *emitter) concat(v *ir.Tensor, axis int) {
	part := layoutOf(v)
	for _, piece := range v.Inputs {
		part.Dims = piece.Shape
		e.copy(v.Label, e.operand(layoutOf(piece)), e.operand(part))
		part.Offset = part.Offset.Add(piece.Shape[axis].Mul(part.Strides[axis]))
	}
}

func (e *emitter) replaceLayer(v *ir.Tensor, layer int) {
	part := layoutOf(v)
	part.Offset, part.Dims = part.Strides[1].Times(layer), v.Inputs[1].Shape
	e.copy(v.Label, e.operand(layoutOf(v.Inputs[1])), e.operand(part))
}

// poisonFreed fills the buffers that the step was the last to read, so that a use
// after free shows in the answer even if nothing else has taken their place.
func (e *emitter) poisonFreed(v *ir.Tensor, step int) {
	var done []*buffer
	for _, in := range v.Inputs {
		memory := e.buffers[in.Base()].memory()
		if memory.kind != inArena || memory.last != step || slices.Contains(done, memory) {
			continue
		}
		done = append(done, memory)
		size := []dim.Expr{memory.count.Times(memory.dtype.Bits()).CeilDiv(dim.Const(8))}
		from := e.operand(ir.Layout{Base: e.poison, Dims: size, Strides: dim.Consts(0)})
		to := e.operand(ir.Layout{Base: in.Base(), Dims: size, Strides: dim.Consts(1)})
		to.DType = abi.Uint8
		e.copy("poison", from, to)
	}
}

func (e *emitter) copy(label string, from, to abi.Operand) {
	node := abi.Node{Label: label, Primitive: abi.Copy{}, Inputs: []abi.Operand{from}, Outputs: []abi.Operand{to}}
	e.job.Program.Nodes = append(e.job.Program.Nodes, node)
}

// operand appends a layout to the binding. Operands must come in the binding's order.
func (e *emitter) operand(l ir.Layout) abi.Operand {
	e.job.words = append(append(append(e.job.words, l.Offset), l.Dims...), l.Strides...)
	own := e.buffers[l.Base]
	return abi.Operand{Buffer: e.indexOf(own.memory()), DType: own.dtype, Rank: len(l.Dims), Fixed: l.Fixed()}
}

func (e *emitter) indexOf(buf *buffer) int {
	if _, ok := e.indices[buf]; !ok {
		declared := abi.Buffer{Space: abi.Arena}
		if buf.kind == constant {
			declared = abi.Buffer{Space: abi.Constant, Region: buf.region}
		} else if place := e.schedule.placeOf(buf); place >= 0 {
			declared.Space = abi.Shared
			e.job.Supplied = append(e.job.Supplied, Supplied{place, len(e.job.buffers)})
		}
		e.indices[buf] = len(e.job.buffers)
		e.job.buffers = append(e.job.buffers, buf)
		e.job.Program.Buffers = append(e.job.Program.Buffers, declared)
	}
	return e.indices[buf]
}

func layoutOf(v *ir.Tensor) ir.Layout {
	l, ok := v.Layout()
	if !ok {
		ir.Fail("%s: a view was left that strides cannot express", v.Label)
	}
	return l
}
