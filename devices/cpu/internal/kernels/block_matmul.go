package kernels

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// fewRows is the most rows for which reading the codes once for each is quicker than
// making floats of them first.
const fewRows = 3

// blockMatMul is the float product, with panels that come from codes. Constant integers
// are packed as narrow as they are, and any others are read where they lie.
func (b *builder) blockMatMul(p abi.BlockMatMul, node *abi.Node, steps []step) kernel {
	prepared := blockWeights{tier: b.tier, block: p.Block}
	var ok bool
	if prepared.coded, ok = newCoded(node.Inputs[1:]); !ok || p.Block < 1 {
		return nil
	}
	var narrow *blockPanels
	if w, ok := b.constantWeights(prepared, node.Inputs[1:4]); ok {
		narrow = b.packBlocks(w, node.Inputs[1:4])
	}
	return func(r *Runner, call *abi.Call) error {
		a, out, w := &call.Inputs[0], &call.Outputs[0], &r.blockWeights
		*w = prepared
		w.bind(call.Inputs[1:])
		if len(w.codes.Dims) != 2 || !multiplies(a.Dims, w.codes.Dims, out.Dims) || !w.fits(0, p.Block) || !out.IsDense() {
			return errUnsuited
		}
		split := len(a.Dims) - 1
		epilogue, rows := r.bindEpilogue(steps, call, split), elements(a.Dims[:split])
		switch {
		case epilogue == nil:
			return errUnsuited
		case narrow == nil:
			return r.product.runDecoding(r, call, epilogue, w)
		case rows > fewRows || narrow.Dot == nil || narrow.paddedDepth() > leftSize/fewRows:
			return r.product.runDecoding(r, call, epilogue, narrow)
		}
		r.matrixRows.bind(a, split)
		return r.blockDots.run(r, narrow, &r.matrixRows.matrix, rows, dense(out, w.codes.Dims[1]))
	}
}

// blockWeights is the right side of a BlockMatMul, as the model has it.
type blockWeights struct {
	coded
	tier  *simd.Tier
	block int
}

// constantWeights binds w to its three operands, if they are known before any run.
func (b *builder) constantWeights(w blockWeights, operands []abi.Operand) (*blockWeights, bool) {
	views := make([]abi.View, len(operands))
	for i, operand := range operands {
		var ok bool
		if views[i], ok = b.constant(operand); !ok || len(views[i].Dims) != 2 {
			return nil, false
		}
	}
	w.bind(views)
	return &w, w.fits(0, w.block)
}

func matrixPlace(v *abi.View, row, col int) int {
	return v.Offset + row*v.Strides[0] + col*v.Strides[1]
}

func (w *blockWeights) panel(s *scratch, b block) simd.Grid {
	dst := panelOf(w.tier, s.right[:], b.rows, b.cols)
	for r := range b.rows {
		row, y := b.row+r, dst.Floats(r, b.cols)
		for c := range y {
			code := w.codeValues.at(w.codes, matrixPlace(w.codes, row, b.col+c))
			zero := w.zeroValues.at(w.zeros, matrixPlace(w.zeros, row/w.block, b.col+c))
			y[c] = (code - zero) * numbers(nil).at(w.scales, matrixPlace(w.scales, row/w.block, b.col+c))
		}
	}
	return dst
}

// isUniform reports whether a matrix is one element, repeated.
func isUniform(v *abi.View) bool {
	return (v.Dims[0] == 1 || v.Strides[0] == 0) && (v.Dims[1] == 1 || v.Strides[1] == 0)
}

// blockDots multiplies a few rows by packed codes, in the order that tiles do. A task is some panels.
type blockDots struct {
	*Engine
	tiling
	weights  *blockPanels
	left     *matrix
	out      simd.Grid
	epilogue *epilogue
	fused
}

func (w *blockDots) run(r *Runner, weights *blockPanels, left *matrix, rows int, out simd.Grid) error {
	*w = blockDots{Engine: r.Engine, weights: weights, left: left, out: out, epilogue: &r.epilogue, fused: r.epilogue.fuse(true)}
	width, work := w.width(), rows*weights.depth
	dots := ceilDiv(r.grain(work*weights.cols, leastProduct, mostProduct/4), work*width)
	w.tiling = newTiling(rows, weights.cols, rows, dots*width)
	return r.team.For(w.count, w)
}

// width is the columns that one call of the routine takes.
func (w *blockDots) width() int { return w.weights.DotPanels * w.tier.Panel }

func (w *blockDots) Do(task int, worker *workers.Worker) {
	s, b, depth := w.scratch(worker), w.block(task), w.weights.depth
	a := simd.Dense(s.left[:], w.weights.paddedDepth())
	for r := range b.rows {
		row, _ := w.left.at(r, 0)
		w.tier.Copy(a.From(r, 0), row, 1, depth)
		clear(a.Floats(r, w.weights.paddedDepth())[depth:])
	}
	for col, end := b.col, b.col+b.cols; col < end; col += w.width() {
		for i := range w.weights.DotPanels { // past the end, the last panel is read again
			w.weights.describe(&s.blocks[i], min(col+i*w.tier.Panel, end-1), 0, w.weights.blocks)
		}
		for r := range b.rows {
			w.multiply(s, simd.At[float32](a, r, 0), block{r, col, 1, min(w.width(), end-col)})
		}
	}
	w.epilogue.finish(s, w.out, b)
}

// multiply computes the part of a row of the result that lies in the panels which the scratch describes.
func (w *blockDots) multiply(s *scratch, a *float32, b block) {
	sums := s.right[:w.width()]
	clear(sums)
	if w.bias.Data != nil {
		copy(sums, w.bias.From(0, b.col).Floats(0, b.cols))
	}
	w.weights.Dot(&sums[0], a, &s.blocks[0])
	y := w.out.From(b.row, b.col).Floats(0, b.cols)
	for c, sum := range sums[:b.cols] {
		if w.addend.Data != nil {
			sum += *simd.At[float32](w.addend, b.row, b.col+c)
		}
		if w.clamped {
			sum = w.clamp.Apply(sum)
		}
		y[c] = sum
	}
}
