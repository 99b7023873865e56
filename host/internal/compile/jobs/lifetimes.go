package jobs

import (
	"context"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/placement"
)

// findLifetimes needs no rule for a reader of shapes alone: lowering has turned
// those into expressions, which read no buffer.
func (b *builder) findLifetimes() {
	for step, v := range b.steps {
		job := b.jobOf(v)
		own := b.buffers[v]
		own.first, own.last, own.lastJob, own.device = step, step, job, v.Job.Device
		for _, in := range v.Inputs {
			buf := b.buffers[in.Base()]
			buf.last, buf.lastJob = step, job
			if buf.device != v.Job.Device {
				buf.device = ""
			}
		}
		if !slices.Contains(b.schedule.Devices, v.Job.Device) {
			b.schedule.Devices = append(b.schedule.Devices, v.Job.Device)
		}
	}
	slices.Sort(b.schedule.Devices)
}

// findSets gives each job its keep set and its free set.
func (b *builder) findSets() {
	jobs := b.schedule.Jobs
	returned := map[*buffer]bool{}
	for _, out := range b.graph.Outputs {
		returned[b.buffers[out.Base()]] = true
	}
	for _, mark := range b.graph.Marks {
		name, first := mark.Op.(ir.Mark), max(b.jobOf(mark), 0)
		buf, last := b.buffers[mark.Base()], first
		switch {
		case mark.Uses() == 0: // nothing reads it, so it may never even be computed
		case returned[buf]:
			last = len(jobs)
		case buf.kind == input && !name.Borrowed: // an earlier stage's, held to the end of this one
			last = len(jobs) - 1
		default:
			last = max(first, buf.lastJob)
		}
		for _, job := range jobs[first:last] {
			job.Keep = append(job.Keep, name.Name)
		}
		if last < len(jobs) && !name.Borrowed {
			jobs[last].Free = append(jobs[last].Free, name.Name)
		}
	}
}

// fillArenas gives each intermediate to its device's arena, or to the shared one if
// it changes device, and searches once for a good order to place them in.
func (b *builder) fillArenas() {
	p := b.schedule
	for _, name := range append(slices.Clone(p.Devices), "shared") {
		p.arenas = append(p.arenas, &arena{name: name, keepAll: b.NoGC})
	}
	for step, v := range b.steps {
		buf := b.buffers[v]
		if buf.kind != inArena {
			continue
		}
		p.unshared = append(p.unshared, buf)
		buf.arena = p.arenas[len(p.Devices)]
		if buf.device != "" {
			buf.arena = p.arenas[slices.Index(p.Devices, buf.device)]
		}
		if buf.reused = b.reusableInput(v, step); buf.reused != nil {
			buf.reused.last = buf.last
			continue
		}
		buf.index = len(buf.arena.buffers)
		buf.arena.buffers = append(buf.arena.buffers, buf)
	}
	for _, a := range p.arenas {
		lifetimes, sizes := make([]placement.Lifetime, len(a.buffers)), make([]int, len(a.buffers))
		for i, buf := range a.buffers {
			lifetimes[i] = placement.Lifetime{Start: buf.first, End: buf.last + 1}
			sizes[i] = aligned(buf.dtype.Size(buf.count.Hint()))
		}
		a.problem = placement.New(lifetimes)
		a.order = a.problem.Search(context.Background(), sizes, placement.DefaultEffort)
	}
}

// reusableInput returns the memory of an input that v can be written over, or nil.
func (b *builder) reusableInput(v *ir.Tensor, step int) *buffer {
	p, ok := v.Op.(abi.Primitive)
	if !ok || !abi.Has(p, abi.InPlace) || b.NoGC {
		return nil
	}
	own := b.buffers[v]
	memoryOf := func(in *ir.Tensor) *buffer { return b.buffers[in.Base()].memory() }
	for _, candidate := range v.Inputs {
		memory := memoryOf(candidate)
		// Any other way of reading that memory could meet elements already overwritten.
		readOtherwise := func(in *ir.Tensor) bool {
			l, _ := in.Layout()
			return memoryOf(in) == memory && !l.IsWhole()
		}
		if memory.arena == own.arena && memory.last == step && memory.dtype.Bits() == own.dtype.Bits() &&
			!slices.ContainsFunc(v.Inputs, readOtherwise) {
			return memory
		}
	}
	return nil
}

func aligned(size int) int { return (size + abi.Alignment - 1) &^ (abi.Alignment - 1) }
