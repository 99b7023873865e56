package kernels

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// chain is the steps of some neighbouring sequences in one direction. It needs nothing of another.
type chain struct {
	*recurrence
	direction, first, rows int
	inputs, outputs        series
	products               [2]product
	lefts                  [2]matrixRows
	sweeps                 [2]sweep
	// sums has a row for each sequence: its gates, and then its states.
	sums simd.Grid
	// time is that of the step at hand, and part is the index of its product.
	time, part int
	x, y       simd.Grid
	_          [2 * simd.CacheLine]byte // another core writes what follows
}

// series is a chain's rows of a view [·, B, D, ·].
type series struct {
	first simd.Grid
	step  int
}

func (c *chain) seriesOf(v *abi.View) series {
	all := dense(v, v.Dims[2]*v.Dims[3])
	if v.Len() == 0 {
		return series{}
	}
	return series{all.From(c.first, c.direction*v.Dims[3]), v.Dims[1] * all.Row}
}

func (s series) at(index int) simd.Grid {
	s.first.Data = unsafe.Add(s.first.Data, index*s.step)
	return s.first
}

func (c *chain) gate(i int) simd.Grid  { return c.sums.From(0, i*c.hidden) }
func (c *chain) state(i int) simd.Grid { return c.gate(c.gates + i) }

var noEpilogue epilogue

// begin loads the first states, and plans the products once for all the steps.
func (c *chain) begin(w *recurrence, memory []float32, direction, first, rows int) {
	c.recurrence, c.direction, c.first, c.rows = w, direction, first, rows
	c.inputs, c.outputs, c.sums = c.seriesOf(&w.call.Inputs[0]), c.seriesOf(&w.call.Outputs[0]), simd.Dense(memory, w.rowSize())
	for s := range w.states {
		w.tier.Copy(c.state(s), c.seriesOf(&w.call.Inputs[2]).at(s), rows, w.hidden)
	}
	c.lefts[0].Grid, c.lefts[1].Grid = c.state(0), c.gate(1)
	for i, part := range w.parts {
		p := &c.products[i]
		*p = product{Engine: w.Engine, left: &c.lefts[i], taps: 1, length: w.hidden, out: c.gate(part.first), epilogue: &noEpilogue}
		p.right.bindGates(&w.call.Inputs[1], part)
		if part.pack != nil {
			p.packed, p.cached = w.panelsOf(part.pack.Data, &p.right), w.cached
		}
		p.plan(rows)
		panels := ceilDiv(p.right.cols, w.tier.Panel)
		if w.shared && w.cached {
			shares := min(w.threads, p.right.cols*w.hidden/w.leastShare())
			p.blocks = newTiling(rows, p.right.cols, rows, ceilDiv(panels, max(shares, 1))*w.tier.Panel)
		} else if p.readsOnce && !w.shared {
			p.blocks = newTiling(rows, p.right.cols, rows, evenly(panels, w.tier.Breadth(rows))*w.tier.Panel)
		}
		c.sweeps[i].plan(p, direction, c.lefts[i].Grid, rows)
	}
}

// aim moves to one product of a step, and returns it.
func (c *chain) aim(step, part int) *product {
	c.time, c.part = step, part
	if c.Reverse || c.direction > 0 {
		c.time = c.steps - 1 - step
	}
	c.x, c.y = c.inputs.at(c.time), c.outputs.at(c.time)
	p := &c.products[part]
	if c.Cell != abi.LateGRU {
		p.addend = c.x.From(0, c.parts[part].first*c.hidden)
	}
	return p
}

// multiply does one product of a step on one thread.
func (c *chain) multiply(step, part int, worker *workers.Worker) {
	p := c.aim(step, part)
	if s := &c.sweeps[part]; len(s.tiles) > 0 {
		s.run(p, c.rows)
		return
	}
	for i := range p.blocks.count {
		block, next := i, i+1
		if step%2 == 1 { // to start with the weights that are still in the cache
			block, next = p.blocks.count-1-i, p.blocks.count-2-i
		}
		p.do(c.task(block), c.task(next), worker)
	}
}

// task returns the task that computes a block of the product at hand in the chain's direction, or −1 if there is no such block.
func (c *chain) task(block int) int {
	count := c.products[c.part].blocks.count
	if block < 0 || block >= count {
		return -1
	}
	return c.direction*count + block
}

func (c *chain) shareSteps(team *workers.Team) error {
	for step := range c.steps {
		for part := range c.parts {
			if err := team.For(c.aim(step, part).blocks.count, (*sharedProduct)(c)); err != nil {
				return err
			}
			if err := team.For(ceilDiv(c.rows, c.rowsPerTask()), (*sharedRows)(c)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *chain) rowsPerTask() int { return max(1, 2*pieceSize/c.rowSize()) }

// The two halves of a step that threads share.
type (
	sharedProduct chain
	sharedRows    chain
)

func (s *sharedProduct) Do(block int, worker *workers.Worker) {
	c := (*chain)(s)
	c.products[c.part].do(c.task(block), c.task(worker.Next), worker)
}

func (s *sharedRows) Do(task int, _ *workers.Worker) {
	c := (*chain)(s)
	first := task * c.rowsPerTask()
	c.advance(first, min(first+c.rowsPerTask(), c.rows))
}
