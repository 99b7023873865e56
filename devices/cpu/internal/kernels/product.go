package kernels

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// leftSide is the left side of a product. Each of its rows is some taps, which are
// runs of memory of one length, and is read where it lies.
type leftSide interface {
	// point fills the scratch's table for a slice of some rows, tap after tap.
	point(s *scratch, group, row, rows int, d slice)
}

// panelSource works out blocks of weights that are not kept as floats.
type panelSource interface {
	panel(s *scratch, b block) simd.Grid
}

// slice is a part of a product's depth: the same stretch of one or more taps.
type slice struct{ tap, taps, offset, length int }

// product is MatMul and Conv: for each group, a left side times weights.
type product struct {
	*Engine
	left         leftSide
	taps, length int
	right        weights
	packed       panels // no data unless the weights were packed ahead
	// coded, unless it is nil, gives the panels, and right only their sizes.
	coded panelSource

	out simd.Grid
	// A group's result lies this far from the previous one's.
	groupRows, groupCols int
	epilogue             *epilogue
	fused

	// blocks cuts one group's result into tasks, and slices cuts its depth, with a
	// row for each tap.
	blocks, slices tiling
	byColumns      bool
	// readsOnce says that one low tile streams through packed weights, as in a decoder's step.
	readsOnce bool
	// sparse is set for a left side with many zeros, and cleared if none can be skipped.
	sparse bool

	// recent is the packs of the last two products. Those of a recurrent layer come round
	// again while they are still cached, and fetching them ahead would only take time.
	recent [2][]float32
	cached bool
	// upcoming is the weights of the next product, if they are known.
	upcoming []float32
}

// The multiply-adds in a task.
const (
	leastProduct = 64 << 10
	mostProduct  = 8 << 20
)

// run does a product whose sides, output and epilogue are bound.
func (p *product) run(r *Runner, rows int, pack *packs.Pack) error {
	return p.runFrom(r, rows, pack, nil)
}

// runDecoding does a call's product with a matrix whose panels are decoded on the way.
func (p *product) runDecoding(r *Runner, call *abi.Call, epilogue *epilogue, source panelSource) error {
	a, out, left := &call.Inputs[0], &call.Outputs[0], &r.matrixRows
	split := len(a.Dims) - 1
	rows, depth, cols := elements(a.Dims[:split]), a.Dims[split], out.Dims[split]
	left.bind(a, split)
	left.tier, left.groupRows = r.tier, rows
	p.right.groups, p.right.taps, p.right.channels, p.right.cols = 1, 1, depth, cols
	p.left, p.taps, p.length, p.epilogue, p.sparse = left, 1, depth, epilogue, false
	p.out, p.groupRows, p.groupCols = dense(out, cols), rows, 0
	return p.runFrom(r, rows, nil, source)
}

func (p *product) runFrom(r *Runner, rows int, pack *packs.Pack, coded panelSource) error {
	p.Engine, p.fused, p.packed, p.coded = r.Engine, p.epilogue.fuse(true), panels{}, coded
	if pack != nil {
		p.cached, p.recent = p.isInL2(pack.Data), [2][]float32{pack.Data, p.recent[0]}
		p.packed = r.panelsOf(pack.Data, &p.right)
	}
	if p.upcoming = nil; r.upcoming != nil {
		p.upcoming = r.upcoming.Data
	}
	p.plan(rows)
	var err error
	if p.sparse, err = p.maySkip(r, pack); err != nil {
		return err
	}
	return r.team.For(p.right.groups*p.blocks.count, p)
}

func (p *product) isInL2(pack []float32) bool {
	readSince := 0
	for _, earlier := range p.recent {
		readSince += len(earlier) * simd.Float
		if address(earlier) == address(pack) {
			return readSince < p.l2
		}
	}
	return false
}

// sliceDepth is how much depth a tile sums before it stores. A panel is read from L2,
// beside the next. But a narrow one that is copied on the way stays in L1, which also
// leaves room for more rows to share the copy.
func (e *Engine) sliceDepth(packed bool) int {
	row := e.tier.Panel * simd.Float
	if inL1 := e.l1 / 2 / row; inL1 >= 256 && !packed {
		return min(inL1, maxDepth)
	}
	return min(max(e.l2/8/row, 128), maxDepth)
}

func (p *product) plan(rows int) {
	cols, depth, panel, limit := p.right.cols, p.right.depth(), p.tier.Panel, p.sliceDepth(p.packed.data != nil && p.packed.halves == nil)
	if p.readsOnce = p.packed.data != nil && rows <= simd.LowRows; p.readsOnce && p.tilesReadPack() {
		limit = maxDepth // since long runs come from memory the fastest
	}
	length := evenly(p.length, limit)
	taps := 1
	if length == p.length {
		taps = evenly(p.taps, min(limit/length, tableSize/(8*simd.TileRows)))
	}
	p.slices = newTiling(p.taps, p.length, taps, length)

	// A block's slice of the left side stays in L2 while the panels go by.
	inL2 := min(p.l2/3/simd.Float, leftSize) / (taps * length)
	tallest := min(inL2, tableSize/taps, 32*simd.TileRows, 4*mostProduct/(depth*panel))
	blockRows := evenly(rows, max(tallest, simd.TileRows))

	// Sharing by columns comes first, as each worker then reads only its own weights.
	grain := p.grain(p.right.groups*rows*cols*depth, leastProduct, mostProduct)
	across := ceilDiv(cols, panel)
	panels := max(1, grain/(blockRows*panel*depth))
	if p.readsOnce {
		panels = max(panels, min(p.tier.Breadth(rows), ceilDiv(across, p.threads)))
	} else if p.sparse {
		panels = max(panels, min(listedCols/panel, 2*mostProduct/(blockRows*panel*depth)))
	}
	blockCols := panel * evenly(across, panels)
	if parts := blockRows * min(blockCols, cols) * depth / grain; parts > 1 && p.threads > 1 {
		blockRows = evenly(rows, max(blockRows/parts, 4*simd.TileRows))
	}
	if blockRows < rows {
		blockRows = min(roundUp(blockRows, simd.TileRows), max(tallest, simd.TileRows))
	}
	p.blocks = newTiling(rows, cols, blockRows, blockCols)
	p.byColumns = rows < cols && rows*depth*simd.Float < p.l2/2
}

// task returns a task's group, and its block of that group's result.
func (p *product) task(task int) (group int, b block) {
	group, i := task/p.blocks.count, task%p.blocks.count
	if p.byColumns {
		down := p.blocks.count / p.blocks.across
		i = i%down*p.blocks.across + i/down
	}
	return group, p.blocks.block(i)
}

// slice returns a slice of the depth, and the rows of the weights that it meets.
func (p *product) slice(i int) (d slice, first, count int) {
	b := p.slices.block(i)
	return slice{b.row, b.rows, b.col, b.cols}, b.row*p.length + b.col, b.rows * b.cols
}

func (p *product) Do(task int, worker *workers.Worker) { p.do(task, worker.Next, worker) }

// do does a task, and fetches the first weights of the worker's next, unless that is −1.
func (p *product) do(task, next int, worker *workers.Worker) {
	s := p.scratch(worker)
	t := &s.tile
	if worker.Previous < 0 {
		s.unlisted = 0
	}
	group, b := p.task(task)
	row := group*p.groupRows + b.row
	for i := range p.slices.count {
		d, first, count := p.slice(i)
		last := i == p.slices.count-1
		p.left.point(s, group, b.row, b.rows, d)
		listed := p.listSteps(s, b.rows, d)
		for col, end := b.col, b.col+b.cols; col < end; col += t.Cols {
			part := block{row, group*p.groupCols + col, b.rows, p.tileCols(b.rows, end-col)}
			s.aim(d.taps, d.length, b.rows)
			t.B, t.PanelStep = p.panel(s, group, block{first, col, count, part.cols}, b.rows), p.packed.step()
			p.setOutput(t, p.out, part, i == 0, last)

			var aheadBytes int
			t.Ahead, aheadBytes = p.ahead(worker.Index, task, next, i, group, block{first, col, count, end - col})
			switch {
			case listed >= 0 && t.Cols == p.tier.Panel:
				t.List = &s.list()[0]
				p.tier.MultiplyListed(t, b.rows, listed, aheadBytes)
			case p.packed.halves == nil || t.B.Col == simd.Float:
				p.tier.Multiply(t, b.rows, aheadBytes)
			default:
				p.packed.halves.Tiles[b.rows-1][t.Cols/p.tier.Panel-1](t, 1)
			}
			if last {
				p.epilogue.finish(s, p.out, part)
			}
		}
	}
}

// ahead returns the weights to fetch while a task reads the first panel of those that remain of a slice.
func (p *product) ahead(worker, task, nextTask, slice, group int, remaining block) (start uintptr, bytes int) {
	var next []float32
	switch col, first, count := remaining.col, remaining.row, remaining.rows; {
	case p.packed.data == nil, p.cached:
	case p.readsOnce:
		next = p.packed.beyond(group, col, first, count)
	case remaining.cols > p.tier.Panel:
		next, _ = p.packed.rows(group, col+p.tier.Panel, first, count)
	case slice+1 < p.slices.count:
		next = p.firstPanel(task, slice+1)
	case nextTask >= 0:
		next = p.firstPanel(nextTask, 0)
	default: // the next product is probably shared out as this one is
		if next = p.upcoming; p.byColumns || p.blocks.count == p.blocks.across {
			next = next[len(next)*worker/p.threads:]
		}
		next = next[:min(len(next), p.packed.floats(count*p.tier.Panel))]
	}
	return address(next), len(next) * simd.Float
}

// tilesReadPack reports whether low tiles can read the pack as it is, with no widened copy.
func (p *product) tilesReadPack() bool {
	return p.packed.halves == nil || p.packed.halves.Tiles[0] != nil
}

// tileCols returns how many of the columns that remain the next tile takes.
func (p *product) tileCols(rows, remaining int) int {
	panel := p.tier.Panel
	if !p.readsOnce || remaining < 2*panel || p.tier.Breadth(rows) == 1 || !p.tilesReadPack() {
		return min(panel, remaining)
	}
	return panel * evenly(remaining/panel, p.tier.Breadth(rows))
}

// firstPanel returns the packed weights that a task starts a slice with.
func (p *product) firstPanel(task, slice int) []float32 {
	group, b := p.task(task)
	_, first, count := p.slice(slice)
	rows, _ := p.packed.rows(group, b.col, first, count)
	return rows
}

// panel returns a block of the weights in a form that tiles can read.
func (p *product) panel(s *scratch, group int, b block, users int) simd.Grid {
	if p.packed.data != nil {
		rows, width := p.packed.rows(group, b.col, b.row, b.rows)
		switch {
		case p.packed.halves == nil:
			return simd.Dense(rows, width)
		case p.readsOnce && p.tilesReadPack() && b.cols >= p.tier.Panel:
			return halfGrid(rows, width)
		}
		p.packed.halves.Widen(s.right[:], abi.Elements[uint16](abi.Bytes(rows)))
		return simd.Dense(s.right[:], width)
	}
	if p.coded != nil {
		return p.coded.panel(s, b)
	}
	if p.right.taps == 1 && inPlace(p.tier, p.right.colStep, b.cols, users) {
		return p.right.tap(group, 0).From(b.row, b.col)
	}
	return p.right.panel(p.tier, s.right[:], group, b)
}

// inPlace reports whether a right side is best read where it lies: tiles can, and so
// few rows of the left side will use it that a copy would not pay.
func inPlace(tier *simd.Tier, colStep, cols, users int) bool {
	return colStep == simd.Float && cols%tier.Lanes == 0 && users <= 3*simd.TileRows
}

// aim resets the tile to a plain product of the rows in the table.
func (s *scratch) aim(taps, length, rows int) {
	t := &s.tile
	t.A = simd.Grid{Data: unsafe.Pointer(&s.table), Row: rows * simd.Pointer, Col: simd.Pointer}
	t.Taps, t.Depth, t.Start.Data, t.Addend.Data, t.Clamped = taps, length, nil, nil, false
}

// pointAt fills part of a table with the rows of a grid. Inlined in a large function, its loop
// would keep its counter in memory, and take three times as long.
//
//go:noinline
func pointAt(table []unsafe.Pointer, g simd.Grid) {
	for i := range table {
		table[i] = unsafe.Add(g.Data, i*g.Row)
	}
}
