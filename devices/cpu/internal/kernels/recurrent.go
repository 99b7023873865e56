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
	// cellMemory bounds the floats of the gates and states at hand. A larger batch goes in blocks.
	cellMemory = 256 << 10
	// stepOverhead is what a step costs besides its products, in multiply-adds.
	stepOverhead = 4 << 10
)

// leastShare is the fewest cached weights that repay handing them to another thread at each step.
// It is higher with AVX-512, since one core then reads them faster.
func (e *Engine) leastShare() int { return 3 << 10 * max(e.tier.Lanes, 8) }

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
	lengths       []int64 // nil unless it is Masked
	// cached says that a direction's weights fit L2, and shared that threads share each step.
	cached, shared bool
	// A task that is not shared takes span steps, starting with from.
	from, span int
	chains     []chain
	memory     []float32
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

// check reads the call's sizes and lengths, and reports whether they are as the primitive asks.
func (w *recurrence) check() bool {
	in, out := w.call.Inputs, &w.call.Outputs[0]
	if len(out.Dims) != 4 || !out.IsDense() || !allDense(in) || !w.takes(&in[1]) {
		return false
	}
	w.steps, w.hidden, w.lengths = out.Dims[0]-w.states, out.Dims[3], nil
	batch, directions := out.Dims[1], out.Dims[2]
	ok := hasDims([]int{w.steps, batch, directions, w.gates * w.hidden}, in[0]) &&
		hasDims([]int{directions, w.gates * w.hidden, w.hidden}, in[1]) &&
		hasDims([]int{w.states, batch, directions, w.hidden}, in[2]) &&
		(w.Cell != abi.LateGRU || hasDims(out.Dims[2:], in[3]))
	if !ok || !w.Masked {
		return ok
	}
	w.lengths = abi.Elements[int64](bytesOf(&in[len(in)-1]))
	return len(w.lengths) == batch && slices.Min(w.lengths) >= 0 && slices.Max(w.lengths) <= int64(w.steps)
}

func (w *recurrence) run(team *workers.Team) error {
	if !w.check() {
		return errUnsuited
	}
	batch, directions := w.call.Outputs[0].Dims[1], w.call.Outputs[0].Dims[2]
	size := w.gates * w.hidden * w.hidden
	// Threads that take different sequences need no word with each other for many steps. But each
	// reads all the weights, so where those exceed its cache they share every step by columns.
	blocks, cached := 1, size*simd.Float < w.l2
	if cached && w.steps*batch*size >= smallJob/2 {
		blocks = min(ceilDiv(w.threads, directions), batch)
	}
	tallest := max(1, cellMemory/(blocks*directions*w.rowSize()))
	if cached {
		tallest = min(tallest, max(simd.TileRows, mostProduct/size))
	}
	rows := evenly(batch, min(tallest, ceilDiv(batch, blocks)))
	w.cached, w.shared = cached, !cached && (w.threads > directions || rows*size > mostProduct)
	if cached && blocks*directions == 1 && w.threads > 1 { // a lone chain, which a second core's cache can speed
		w.shared = w.steps*size >= smallJob/2 && w.parts[0].count*w.hidden*w.hidden >= 2*w.leastShare()
	}
	w.span = max(1, mostProduct/(rows*size+stepOverhead))
	if len(w.chains) < blocks*directions {
		w.chains = make([]chain, blocks*directions)
	}
	each := rows * w.rowSize()
	if len(w.memory) < blocks*directions*each {
		w.memory = make([]float32, blocks*directions*each)
	}
	for first := 0; first < batch; {
		count := 0
		for ; count < blocks*directions && first < batch; first += rows {
			for d := range directions {
				w.chains[count].begin(w, w.memory[count*each:], d, first, min(rows, batch-first))
				count++
			}
		}
		if err := w.runChains(team, w.chains[:count]); err != nil {
			return err
		}
	}
	return nil
}

// rowSize is the floats of one sequence's gates and states, in whole cache lines.
func (w *recurrence) rowSize() int {
	return roundUp((w.gates+w.states)*w.hidden, simd.CacheLine/simd.Float)
}

// runChains takes chains through all the steps, and stores their last states.
func (w *recurrence) runChains(team *workers.Team, chains []chain) (err error) {
	if w.shared {
		for i := 0; i < len(chains) && err == nil; i++ {
			err = chains[i].shareSteps(team)
		}
	} else {
		for w.from = 0; w.from < w.steps && err == nil; w.from += w.span {
			err = team.For(len(chains), w)
		}
	}
	for i := range chains {
		c := &chains[i]
		for s := range w.states {
			w.tier.Copy(c.outputs.at(w.steps+s), c.state(s), c.rows, w.hidden)
		}
	}
	return err
}

// Do takes a chain through a span of steps.
func (w *recurrence) Do(task int, worker *workers.Worker) {
	c := &w.chains[task]
	for step := w.from; step < min(w.from+w.span, w.steps); step++ {
		for part := range w.parts {
			c.multiply(step, part, worker)
			c.advance(0, c.rows)
		}
	}
}
