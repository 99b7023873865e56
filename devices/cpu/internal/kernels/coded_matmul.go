package kernels

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// quantizedMatMul multiplies rounded rows by codes where the tier can. Otherwise it is the float
// product, with panels that are decoded on the way.
func (b *builder) quantizedMatMul(p abi.QuantizedMatMul, node *abi.Node, steps []step) kernel {
	w := b.packCodes(p.Format, node.Inputs[1])
	if w == nil {
		return nil
	}
	tiles, dims := b.tier.Coded.Tiles[w.CodeLayout], []int{w.depth, w.cols}
	return func(r *Runner, call *abi.Call) error {
		a, out := &call.Inputs[0], &call.Outputs[0]
		split := len(a.Dims) - 1
		if !multiplies(a.Dims, dims, out.Dims) || !out.IsDense() {
			return errUnsuited
		}
		epilogue := r.bindEpilogue(steps, call, split)
		if epilogue == nil {
			return errUnsuited
		}
		if tiles == nil || w.depth > rightSize { // a row must fit in the scratch
			return r.product.runDecoding(r, call, epilogue, w)
		}
		r.matrixRows.bind(a, split)
		r.codedProduct = codedProduct{Engine: r.Engine, tiles: tiles, left: &r.matrixRows.matrix, right: w, out: dense(out, w.cols), epilogue: epilogue}
		return r.codedProduct.run(r, elements(a.Dims[:split]))
	}
}

// codedProduct is QuantizedMatMul. Every tile does the same to a row, over the whole depth, so a
// row's bits do not depend on the others.
type codedProduct struct {
	*Engine
	tiles    *simd.CodedTiles
	left     *matrix
	right    *codePanels
	out      simd.Grid
	epilogue *epilogue
	fused
	blocks tiling
}

const (
	roundedBytes = int(unsafe.Sizeof(simd.Rounded{}))
	// mostCodedRows share the reading of a panel.
	mostCodedRows = 72
	// fetchDistance is how many bytes are on their way from memory, as one tile streams through codes.
	fetchDistance = 2 << 10
)

func (p *codedProduct) run(r *Runner, rows int) error {
	w, height := p.right, p.tier.Coded.Rows
	if w.cols%simd.CodedPanel == 0 { // since the last tile would read past a bias
		p.fused = p.epilogue.fuse(true)
	}
	// A block's rows stay in L2 while the panels go by.
	tallest := min(min(p.l2/3, leftSize*simd.Float)/(w.depth/simd.Run*roundedBytes), mostCodedRows)
	blockRows := roundUp(evenly(rows, max(tallest/height, 1)*height), height)
	breadth := p.tileCols(rows, 0, w.cols)
	work := min(blockRows, rows) * w.depth * breadth
	grain := p.grain(rows*w.depth*w.cols, leastProduct, min(2*mostProduct, rows*mostProduct/2))
	p.blocks = newTiling(rows, w.cols, blockRows, breadth*evenly(ceilDiv(w.cols, breadth), ceilDiv(grain, work)))
	return r.team.For(p.blocks.count, p)
}

// tileCols returns how many of the columns that remain a tile takes.
func (p *codedProduct) tileCols(rows, col, end int) int {
	if cols := p.tiles.Breadth(rows) * simd.CodedPanel; col%cols == 0 && col+cols <= min(end, p.right.cols/broadCols*broadCols) {
		return cols
	}
	return simd.CodedPanel
}

func (p *codedProduct) Do(task int, worker *workers.Worker) {
	s, b, w := p.scratch(worker), p.blocks.block(task), p.right
	if worker.Previous < 0 || worker.Previous/p.blocks.across != task/p.blocks.across {
		p.round(s, b)
	}
	// One tile fetches just ahead of itself. Several share out the next panel of the stripe.
	t, tiles, distance := &s.tile, ceilDiv(b.rows, p.tier.Coded.Rows), w.panelBytes
	if tiles == 1 {
		distance = fetchDistance
	}
	t.AheadStep = ceilDiv(w.panelBytes, tiles*w.depth/simd.Run)
	t.PanelStep = w.panelAt(simd.CodedPanel)
	for col := b.col; col < b.col+b.cols; col += t.Cols {
		s.aim(1, w.depth/w.format.Elements, b.rows)
		t.B.Data = unsafe.Pointer(&w.pack.Data[w.panelAt(col)/simd.Float])
		t.Ahead = uintptr(t.B.Data) + uintptr(distance)
		p.setOutput(t, p.out, block{b.row, col, b.rows, p.tileCols(b.rows, col, b.col+b.cols)}, true, true)
		if cols := w.cols - col; cols >= simd.CodedPanel {
			p.tiles.Multiply(t, b.rows)
		} else {
			whole := simd.Dense(s.right[:], simd.CodedPanel)
			t.C = whole
			p.tiles.Multiply(t, b.rows)
			p.tier.Copy(p.out.From(b.row, col), whole, b.rows, cols)
		}
	}
	p.epilogue.finish(s, p.out, b)
}

// round leaves a block's rows in the scratch, as tiles read them.
func (p *codedProduct) round(s *scratch, b block) {
	coded, rounder, depth := &p.tier.Coded, p.tier.Coded.Rounder(p.right.CodeLayout), p.right.depth
	rounded := unsafe.Slice((*simd.Rounded)(unsafe.Pointer(&s.left)), leftSize*simd.Float/roundedBytes)
	for r := range b.rows {
		x, _ := p.left.at(b.row+r, 0)
		if x.Col != simd.Float {
			gatherRun(s.right[:depth], x)
			x.Data = unsafe.Pointer(&s.right)
		}
		dst := &rounded[coded.RowAt(r, depth/simd.Run)]
		s.table[r] = unsafe.Pointer(dst)
		rounder.Round(dst, (*float32)(x.Data), depth/simd.Run)
	}
}
