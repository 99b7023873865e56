package jobs

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// builder is the state of New.
type builder struct {
	Options
	schedule *Schedule
	graph    *ir.Graph
	steps    []*ir.Tensor // the values that a device computes, in order
	buffers  map[*ir.Tensor]*buffer
	poison   *ir.Tensor
}

// New schedules a graph that has been materialized. Like the methods of the graph, it
// is to be called inside [ir.Try].
func New(g *ir.Graph, options Options) *Schedule {
	p := &Schedule{dims: g.Dims, symbols: g.Symbols, inputs: options.Inputs}
	b := &builder{Options: options, schedule: p, graph: g, buffers: map[*ir.Tensor]*buffer{}}
	for _, job := range g.Jobs {
		p.Jobs = append(p.Jobs, &Job{Name: job.Name, Device: job.Device, Reason: job.Reason})
	}
	b.findBuffers()
	b.findOutputs()
	b.findLifetimes()
	b.findSets()
	b.fillArenas()
	b.emit()
	return p
}

func (b *builder) jobOf(v *ir.Tensor) int { return slices.Index(b.graph.Jobs, v.Job) }

func (b *builder) findBuffers() {
	if b.Poison {
		b.poison = b.graph.Constant(ir.ConstantOf(abi.Uint8, nil, []byte{0xFF}))
	}
	var constants []*ir.Constant
	var shared []*buffer
	for _, v := range b.graph.Tensors {
		if v.IsView() {
			continue
		}
		buf := &buffer{label: v.Label, dtype: value.Stored(v.DType), count: v.Len(), lastJob: -1}
		switch op := v.Op.(type) {
		case *ir.Input:
			buf.kind, buf.index = input, op.Index
		case *ir.Constant:
			buf.kind = constant
			constants, shared = append(constants, op), append(shared, buf)
		default:
			b.steps = append(b.steps, v)
		}
		if v.Updates() {
			buf = b.buffers[v.Inputs[0].Base()]
			if buf.kind == input && !slices.Contains(b.schedule.Updated, buf.index) {
				b.schedule.Updated = append(b.schedule.Updated, buf.index)
			}
		}
		b.buffers[v] = buf
	}
	regions, err := b.Share(constants)
	ir.Check(err)
	for i, region := range regions {
		shared[i].region = region
	}
}

func (b *builder) findOutputs() {
	p := b.schedule
	for _, v := range b.graph.Outputs {
		buf := b.buffers[v.Base()]
		if buf.kind == inArena {
			buf.kind, buf.index = result, len(p.results)
			p.results = append(p.results, buf)
		}
		p.Outputs = append(p.Outputs, Output{DType: v.DType, Place: p.placeOf(buf), dims: v.Shape})
	}
}

// placeOf returns the index of what a run supplies for a buffer: an input, a result,
// or after those the shared arena. It is -1 if the run supplies nothing.
func (p *Schedule) placeOf(buf *buffer) int {
	switch {
	case buf.kind == input:
		return buf.index
	case buf.kind == result:
		return p.inputs + buf.index
	case buf.kind == inArena && buf.arena == p.arenas[len(p.Devices)]:
		return p.inputs + len(p.results)
	}
	return -1
}
