package kernels

import (
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// A kernel runs a call whose output is not empty. It may return errUnsuited as long as
// its inputs are as it found them.
type kernel func(r *Runner, call *abi.Call) error

// Executable is a kernel for each node, and the packs that they read.
type Executable struct {
	kernels []kernel
	// upcoming has, for each node, the first panels that a later one reads, or nil.
	upcoming []*packs.Pack
	lease    *packs.Lease
}

// HostBytes is the size of the packs that the program did not find ready.
func (p *Executable) HostBytes() int { return p.lease.Bytes }

// Release lets go of the packs.
func (p *Executable) Release() { p.lease.Release() }

// builder chooses the kernels of one program.
type builder struct {
	*Engine
	program *abi.Program
	lease   *packs.Lease
	team    *workers.Team
	// packed lists the buffers of which the node at hand has asked for packs.
	packed []int
	// firstPanels is the first pack of panels among them, or nil.
	firstPanels *packs.Pack
}

// Prepare chooses a program's kernels and packs its weights. segments has the host's memory for
// the packs of some buffers, and needs lists those of them whose own bytes the program needs.
// If one of these has no Data, there is no executable.
func (e *Engine) Prepare(program *abi.Program, segments map[int]*shm.Segment) (p *Executable, needs []int, err error) {
	p = &Executable{kernels: make([]kernel, len(program.Nodes)), upcoming: make([]*packs.Pack, len(program.Nodes))}
	b := builder{Engine: e, program: program, team: e.pool.NewTeam(abi.Normal)}
	p.lease, err = e.store.Lease(program.Buffers, segments, func(lease *packs.Lease) {
		b.lease = lease
		for i := range program.Nodes {
			b.packed, b.firstPanels = nil, nil
			p.kernels[i] = b.choose(&program.Nodes[i])
			b.keepUnpacked(&program.Nodes[i], p.kernels[i] != nil)
			for j := i - 1; b.firstPanels != nil && j >= 0 && p.upcoming[j] == nil; j-- {
				p.upcoming[j] = b.firstPanels
			}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	if !p.lease.Complete() {
		return nil, p.lease.Needs, nil
	}
	return p, p.lease.Needs, nil
}

// keepUnpacked keeps the inputs that a node reads where they lie. A pack stands for one input only.
func (b *builder) keepUnpacked(node *abi.Node, tuned bool) {
	for _, in := range node.Inputs {
		if !tuned || !slices.Contains(b.packed, in.Buffer) {
			b.keep(in)
		}
		b.packed = slices.DeleteFunc(b.packed, func(buffer int) bool { return buffer == in.Buffer })
	}
}

// keep is for a kernel that reads a constant's own bytes when it runs, although it has packed it.
func (b *builder) keep(operand abi.Operand) { b.lease.Keep(operand.Buffer) }

// choose returns a node's tuned kernel, or nil if it has none.
func (b *builder) choose(node *abi.Node) kernel {
	switch p := node.Primitive.(type) {
	case abi.Unary:
		return b.elementwise(node, abi.Step{Func: p.Func})
	case abi.Binary:
		return b.elementwise(node, abi.Step{Func: p.Func, Input: 1})
	case abi.Compare:
		return mapped(comparison(p.Func, node.Inputs[0].DType))
	case abi.Select:
		return mapped(selection(node.Outputs[0].DType))
	case abi.Cast:
		if routine := b.halfConversion(node.Inputs[0].DType, node.Outputs[0].DType); routine != nil {
			return mapped(routine)
		}
		return mapped(conversion(node.Inputs[0].DType, node.Outputs[0].DType))
	case abi.Copy, abi.Bitcast:
		return b.copy(node.Outputs[0].DType)
	case abi.Gather:
		if tied := b.tiedGather(p, node); tied != nil {
			return tied
		}
		return gather(p, node.Outputs[0].DType)
	case abi.GatherElements:
		return gatherElements(p, node.Outputs[0].DType)
	case abi.Scatter:
		return b.scatter(p, node.Outputs[0].DType)
	case abi.Append:
		return appendTokens
	case abi.StorePages:
		return storePages(p)
	case abi.StoreRow:
		return b.storeRow(node.Outputs[0].DType)
	case abi.Repeat:
		return countTrip
	case abi.ArgSort:
		return b.argSort(p, node.Inputs[0].DType)
	case abi.Reduce:
		return b.reduce(p, node.Outputs[0].DType)
	case abi.MatMul:
		if node.Outputs[0].DType == abi.Float64 {
			return b.withEpilogue(node, doubleMatMul)
		}
	case abi.Accumulate:
		return accumulate(p, node.Outputs[0].DType)
	case abi.Literal:
		return literal
	case abi.Iota:
		return count
	case abi.Quantize:
		return b.quantize(node.Outputs[0].DType)
	case abi.IntegerMatMul:
		return b.exact(node, b.integerMatMul)
	case abi.IntegerConv:
		return b.exact(node, b.integerConv)
	}
	if len(node.Outputs) != 1 || node.Outputs[0].DType != abi.Float32 {
		return nil
	}
	switch p := node.Primitive.(type) {
	case abi.MatMul, abi.MixedMatMul:
		return b.withEpilogue(node, func(steps []step) kernel { return b.matMul(node, steps) })
	case abi.Conv:
		return b.withEpilogue(node, func(steps []step) kernel { return b.conv(p, node, steps) })
	case abi.Normalize:
		return b.withEpilogue(node, func(steps []step) kernel { return normalize(p, steps) })
	case abi.BlockMatMul:
		return b.withEpilogue(node, func(steps []step) kernel { return b.blockMatMul(p, node, steps) })
	case abi.QuantizedMatMul:
		return b.withEpilogue(node, func(steps []step) kernel { return b.quantizedMatMul(p, node, steps) })
	case abi.QuantizedGather:
		return b.quantizedGather(p, node)
	case abi.Dequantize:
		return b.withEpilogue(node, func(steps []step) kernel { return dequantize(p, node, steps) })
	case abi.Bounds:
		return findBounds
	case abi.Attention:
		return attend(p)
	case abi.PackedAttention:
		return attendPacked(p)
	case abi.PagedAttention:
		return attendPaged(p)
	case abi.Recurrent:
		return b.recurrent(p, node)
	case abi.Rotate:
		return rotate(p)
	case abi.ReduceRows:
		return reduceRows(p)
	case abi.Softmax:
		return softmax
	case abi.Pool:
		return b.pooling(p)
	case abi.RoiPool:
		return poolRegions(p)
	}
	return nil
}

// constant returns an operand's elements, if they are known before any run. Only the function
// that fills a pack or finds a [packs.Lease.Fact] may read them: the host frees a packed weight.
func (b *builder) constant(operand abi.Operand) (view abi.View, ok bool) {
	buffer := b.program.Buffers[operand.Buffer]
	if buffer.Space != abi.Constant || operand.Fixed == nil {
		return view, false
	}
	view = abi.View{DType: operand.DType, Data: buffer.Region.Data, Layout: *operand.Fixed}
	return view, view.Len() > 0 && view.Within(buffer.Region.Size*8/view.DType.Bits())
}

// pack asks for a form of a constant, which the workers make in the given tasks.
func (b *builder) pack(form string, operand abi.Operand, floats, tasks int, fill func(data []float32, task int, s *scratch)) *packs.Pack {
	b.packed = append(b.packed, operand.Buffer)
	return b.lease.Need(form, operand, floats, func(data []float32) error {
		defer b.team.End()
		if err := b.team.Begin(unwatched{}); err != nil {
			return err
		}
		return b.team.For(tasks, workers.Func(func(task int, worker *workers.Worker) { fill(data, task, b.scratch(worker)) }))
	})
}

// unwatched is the monitor of work that is not a job.
type unwatched struct{}

func (unwatched) Cancelled() bool { return false }
func (unwatched) Advance()        {}

// width is the bytes in an element, or 0 if elements are narrower than a byte.
func width(dtype abi.DType) int { return dtype.Bits() / 8 }

// origin points to the element of a view whose indices are all zero.
func origin(v *abi.View) unsafe.Pointer {
	if v.Data == nil { // a weight that is held only as a pack
		return nil
	}
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(v.Data)), v.Offset*v.DType.Bits()/8)
}
