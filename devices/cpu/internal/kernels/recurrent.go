package kernels

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

const (
	// cellMemory bounds the floats of one direction's gates and states. A larger batch goes in blocks.
	cellMemory = 128 << 10
	// leastSharedStep is the multiply-adds of a step that gains by having threads share it.
	leastSharedStep = 128 << 10
	// stepOverhead is what a step costs besides its products, in multiply-adds.
	stepOverhead = 4 << 10
)

// layer is what Prepare knows of a recurrent layer.
type layer struct {
	abi.Recurrent
	gates, states int
	// parts are the products of a step, in order. A GRU's last gate needs the others' result.
	parts []gateRange
	cellRoutines
}

// gateRange is the gates that one product computes.
type gateRange struct {
	first, count int
	pack         *packs.Pack
}

// recurrence is a layer bound to a call.
type recurrence struct {
	*Engine
	*layer
	call          *abi.Call
	steps, hidden int
	// first and rows are the block of the batch at hand, and lengths is nil or has theirs.
	first, rows int
	lengths     []int64
	// from and to bound the steps that a task takes.
	from, to   int
	directions [2]direction
}

// direction is one direction's work on a block of the batch.
type direction struct {
	*recurrence
	index    int
	memory   []float32
	products [2]product
	lefts    [2]matrixRows
	// sums has a row of gates for each sequence, and h and c its states.
	sums, h, c simd.Grid
	// time is that of the step at hand, and part is the index of its product.
	time, part int
	x, y       simd.Grid
	_          [2 * simd.CacheLine]byte // another core writes what follows
}

func (b *builder) recurrent(p abi.Recurrent, node *abi.Node) kernel {
	l := &layer{Recurrent: p, cellRoutines: newCellRoutines(b.tier, p.Func)}
	l.gates, l.states = p.Cell.Sizes()
	if l.activate == nil {
		return nil
	}
	l.parts = []gateRange{{count: l.gates}}
	if p.Cell == abi.GRU {
		l.parts = []gateRange{{count: 2}, {first: 2, count: 1}}
	}
	if view, ok := b.constant(node.Inputs[1]); ok && l.takes(&view) {
		for i, part := range l.parts {
			w := new(weights)
			w.bindGates(&view, part)
			l.parts[i].pack = b.packPanels(fmt.Sprint(part.count, " gates from ", part.first), node.Inputs[1], w)
		}
	}
	return func(r *Runner, call *abi.Call) error {
		w := &r.recurrence
		w.Engine, w.layer, w.call = r.Engine, l, call
		return w.run(r.team)
	}
}

func (l *layer) takes(w *abi.View) bool {
	return len(w.Dims) == 3 && w.Dims[0] <= 2 && w.Dims[1] == l.gates*w.Dims[2] && w.IsDense()
}

// bindGates binds some of a layer's weights, with a group for each direction.
func (w *weights) bindGates(v *abi.View, part gateRange) {
	hidden := v.Dims[2]
	w.dtype, w.groups, w.taps, w.channels, w.cols = v.DType, v.Dims[0], 1, hidden, part.count*hidden
	w.channelStep, w.colStep = simd.Float, hidden*simd.Float
	w.starts.Grid, w.starts.outer = simd.Grid{Data: origin(v), Row: v.Dims[1] * w.colStep}, nil
	if v.Data != nil {
		w.starts.Data = unsafe.Add(w.starts.Data, part.first*hidden*w.colStep)
	}
}

// check returns the lengths, if there are any, and whether the call is as the primitive asks.
func (w *recurrence) check() (lengths []int64, ok bool) {
	in, out := w.call.Inputs, &w.call.Outputs[0]
	if len(out.Dims) != 4 || !out.IsDense() || !allDense(in) || !w.takes(&in[1]) {
		return nil, false
	}
	w.steps, w.hidden = out.Dims[0]-w.states, out.Dims[3]
	batch, directions := out.Dims[1], out.Dims[2]
	ok = hasDims([]int{w.steps, batch, directions, w.gates * w.hidden}, in[0]) &&
		hasDims([]int{directions, w.gates * w.hidden, w.hidden}, in[1]) &&
		hasDims([]int{w.states, batch, directions, w.hidden}, in[2]) &&
		(w.Cell != abi.LateGRU || hasDims(out.Dims[2:], in[3]))
	if !ok || !w.Masked {
		return nil, ok
	}
	lengths = abi.Elements[int64](bytesOf(&in[len(in)-1]))
	return lengths, len(lengths) == batch && slices.Min(lengths) >= 0 && slices.Max(lengths) <= int64(w.steps)
}

func (w *recurrence) run(team *workers.Team) error {
	lengths, ok := w.check()
	if !ok {
		return errUnsuited
	}
	batch, directions := w.call.Outputs[0].Dims[1], w.directions[:w.call.Outputs[0].Dims[2]]
	tallest := evenly(batch, max(1, cellMemory/w.rowSize()))
	for w.first = 0; w.first < batch; w.first += w.rows {
		w.rows, w.lengths = min(tallest, batch-w.first), nil
		if w.Masked {
			w.lengths = lengths[w.first:][:w.rows]
		}
		if err := w.runBlock(team, directions); err != nil {
			return err
		}
	}
	return nil
}

// rowSize is the floats of one sequence's gates and states, in whole cache lines.
func (w *recurrence) rowSize() int {
	return roundUp((w.gates+w.states)*w.hidden, simd.CacheLine/simd.Float)
}

// runBlock gives each direction to one thread, which needs no word with the others for many steps,
// unless the steps are large and there are threads to spare.
func (w *recurrence) runBlock(team *workers.Team, directions []direction) error {
	work := w.rows * w.gates * w.hidden * w.hidden
	shared := work > mostProduct || work >= leastSharedStep && w.threads > len(directions)
	for i := range directions {
		directions[i].begin(w, i, shared)
	}
	if shared {
		for i := range directions {
			if err := directions[i].shareSteps(team); err != nil {
				return err
			}
		}
	} else {
		span := max(1, mostProduct/(work+stepOverhead))
		for w.from = 0; w.from < w.steps; w.from = w.to {
			w.to = min(w.from+span, w.steps)
			if err := team.For(len(directions), w); err != nil {
				return err
			}
		}
	}
	for i := range directions {
		d := &directions[i]
		for s := range w.states {
			w.tier.Copy(d.slab(&w.call.Outputs[0], w.steps+s), d.h.From(0, s*w.hidden), w.rows, w.hidden)
		}
	}
	return nil
}

// slab returns the direction's rows at one index of a view [·, B, D, ·].
func (d *direction) slab(v *abi.View, index int) simd.Grid {
	return dense(v, v.Dims[2]*v.Dims[3]).From(index*v.Dims[1]+d.first, d.index*v.Dims[3])
}

// begin loads the first states, and plans the products once for all the steps.
func (d *direction) begin(w *recurrence, index int, shared bool) {
	d.recurrence, d.index = w, index
	if size := w.rows * w.rowSize(); len(d.memory) < size {
		d.memory = make([]float32, size)
	}
	d.sums = simd.Dense(d.memory, w.rowSize())
	d.h = d.sums.From(0, w.gates*w.hidden)
	d.c = d.h.From(0, (w.states-1)*w.hidden)
	for s := range w.states {
		w.tier.Copy(d.h.From(0, s*w.hidden), d.slab(&w.call.Inputs[2], s), w.rows, w.hidden)
	}
	for i, part := range w.parts {
		p, left := &d.products[i], &d.lefts[i]
		left.Grid = d.h
		if i > 0 {
			left.Grid = d.gate(1)
		}
		*p = product{Engine: w.Engine, left: left, taps: 1, length: w.hidden, out: d.gate(part.first), epilogue: &noEpilogue}
		p.right.bindGates(&w.call.Inputs[1], part)
		if part.pack != nil {
			p.packed, p.cached = w.panelsOf(part.pack.Data, &p.right), w.gates*w.hidden*w.hidden*simd.Float < w.l2
		}
		p.plan(w.rows)
		if p.readsOnce && !shared {
			panels := evenly(ceilDiv(p.right.cols, w.tier.Panel), w.tier.Breadth(w.rows))
			p.blocks = newTiling(w.rows, p.right.cols, w.rows, panels*w.tier.Panel)
		}
	}
}

var noEpilogue epilogue

func (d *direction) gate(i int) simd.Grid { return d.sums.From(0, i*d.hidden) }

// aim moves to one product of a step, and returns it.
func (d *direction) aim(step, part int) *product {
	d.time, d.part = step, part
	if d.Reverse || d.index > 0 {
		d.time = d.steps - 1 - step
	}
	d.x, d.y = d.slab(&d.call.Inputs[0], d.time), d.slab(&d.call.Outputs[0], d.time)
	p := &d.products[part]
	if d.Cell != abi.LateGRU {
		p.addend = d.x.From(0, d.parts[part].first*d.hidden)
	}
	return p
}

// Do takes a direction through some steps.
func (w *recurrence) Do(task int, worker *workers.Worker) {
	d := &w.directions[task]
	for step := w.from; step < w.to; step++ {
		for part := range w.parts {
			p := d.aim(step, part)
			for i := range p.blocks.count {
				if step%2 == 1 { // to start with the weights that are still in the cache
					i = p.blocks.count - 1 - i
				}
				p.Do(task*p.blocks.count+i, worker)
			}
			d.advance(0, w.rows)
		}
	}
}

func (d *direction) shareSteps(team *workers.Team) error {
	for step := range d.steps {
		for part := range d.parts {
			if err := team.For(d.aim(step, part).blocks.count, (*sharedProduct)(d)); err != nil {
				return err
			}
			if err := team.For(ceilDiv(d.rows, d.rowsPerTask()), (*sharedRows)(d)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *direction) rowsPerTask() int { return max(1, 2*pieceSize/d.rowSize()) }

// The two halves of a step that threads share.
type (
	sharedProduct direction
	sharedRows    direction
)

func (d *sharedProduct) Do(task int, worker *workers.Worker) {
	p := &d.products[d.part]
	p.Do(d.index*p.blocks.count+task, worker)
}

func (s *sharedRows) Do(task int, _ *workers.Worker) {
	d := (*direction)(s)
	first := task * d.rowsPerTask()
	d.advance(first, min(first+d.rowsPerTask(), d.rows))
}
