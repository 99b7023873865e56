package kernels

import (
	"math"
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// byteSide is the left side of an integer product.
type byteSide interface {
	// rows returns some rows: in place, if their length is a whole number of stages and
	// they lie well, and otherwise copied into spare. It stores their zero points.
	rows(spare simd.Grid, zeros []int32, group, row int) simd.Grid
}

// integerProduct is IntegerMatMul and IntegerConv. Tiles multiply unsigned bytes by
// signed ones over the whole depth, and then correct for the zero points.
type integerProduct struct {
	*Engine
	left     byteSide
	leftFlip uint8
	right    byteWeights
	packed   []byte // nil unless the weights were packed ahead
	// zeros has a row for each group, with the zero point of each column.
	zeros      matrix
	asymmetric bool

	out simd.Grid
	// A group's result lies this far from the previous one's.
	groupRows, groupCols int
	// scale is the same in every row. It has no Data if the result is of integers.
	scale    simd.Grid
	epilogue *epilogue
	fused
	blocks tiling
}

const (
	// The most that a block has of rows, and of bytes in their copies.
	integerRows, integerBytes = 32 * simd.TileRows, leftSize
	// The multiply-adds in a task.
	leastIntegerProduct, mostIntegerProduct = 4 * leastProduct, 4 * mostProduct
	widestPanel                             = 64
)

// integerScratch is the lists that a tile reads.
type integerScratch struct {
	tile              simd.IntegerTile
	rowZeros, rowSums [integerRows]int32
	colZeros          [widestPanel]int32
	scales, biases    [widestPanel]float32
}

// exact builds an integer product, if its operands are bytes.
func (b *builder) exact(node *abi.Node, build func(*abi.Node, []step) kernel) kernel {
	for side := range 2 {
		if dtype := node.Inputs[side].DType; !isByte(dtype) || node.Inputs[2+side].DType != dtype {
			return nil
		}
	}
	if node.Outputs[0].DType == abi.Float32 {
		return b.withEpilogue(node, func(steps []step) kernel { return build(node, steps) })
	}
	if steps := b.resolve(abi.Int32, node.Epilogue); len(steps) == len(node.Epilogue) && !slices.ContainsFunc(steps, step.divides) {
		return build(node, steps)
	}
	return nil
}

// run does a product whose sides, zero points, output and epilogue are bound.
func (p *integerProduct) run(r *Runner, call *abi.Call, rows int, pack *packs.Pack) error {
	p.Engine, p.packed, p.leftFlip = r.Engine, nil, uint8(signFlip(call.Inputs[0].DType))
	w := &p.right
	if pack != nil {
		p.packed = abi.Bytes(pack.Data)
	}
	if w.staged() > integerBytes/simd.TileRows || pack == nil && w.panelBytes(w.Panel) > rightSize*simd.Float {
		return errUnsuited
	}
	p.asymmetric = p.hasZeroPoints()
	p.fuse()
	p.plan(rows)
	return r.team.For(w.groups*p.blocks.count, p)
}

func (p *integerProduct) hasZeroPoints() bool {
	for group := range p.right.groups {
		zeros, _ := p.zeros.at(group, 0)
		for col := 0; col < p.right.cols && (col == 0 || zeros.Col != 0); col++ {
			if *simd.At[uint8](zeros, 0, col) != p.right.flip {
				return true
			}
		}
	}
	return false
}

var one = float32(1)

// fuse takes the steps that tiles do in registers from the front of the epilogue.
func (p *integerProduct) fuse() {
	e := p.epilogue
	p.scale, p.fused = (simd.Grid{}), (fused{})
	if e.dtype != abi.Float32 {
		return
	}
	p.scale = single(&one)
	if len(e.steps) > 0 && e.steps[0].Func == abi.Mul && e.operands[0].Row == 0 && len(e.operands[0].outer) == 0 {
		p.scale, e.steps, e.operands = e.operands[0].Grid, e.steps[1:], e.operands[1:]
	}
	p.fused = e.fuse(true)
}

func (p *integerProduct) plan(rows int) {
	w := &p.right
	depth, across := w.depth(), ceilDiv(w.cols, w.Panel)
	grain := p.grain(w.groups*rows*w.cols*depth, leastIntegerProduct, mostIntegerProduct)
	// A block's rows stay in L2 while the panels go by.
	inL2 := min(p.l2/3, integerBytes) / (w.staged() * 4 / w.Group)
	tallest := min(inL2, integerRows, mostIntegerProduct/(depth*w.Panel))
	if rows >= w.cols { // then sharing by rows reads less than sharing by columns
		tallest = min(tallest, max(grain/(depth*w.cols), 4*simd.TileRows))
	}
	blockRows := roundUp(evenly(rows, max(tallest/simd.TileRows, 1)*simd.TileRows), simd.TileRows)
	panels := evenly(across, ceilDiv(grain, min(blockRows, rows)*w.Panel*depth))
	p.blocks = newTiling(rows, w.cols, blockRows, panels*w.Panel)
}

func (p *integerProduct) Do(task int, worker *workers.Worker) {
	s, w := p.scratch(worker), &p.right
	group, b := task/p.blocks.count, p.blocks.block(task%p.blocks.count)
	t, a := &s.integers.tile, p.stage(s, group, b)
	for col, end := b.col, b.col+b.cols; col < end; col += w.Panel {
		part := block{group*p.groupRows + b.row, group*p.groupCols + col, b.rows, min(w.Panel, end-col)}
		*t = simd.IntegerTile{
			A: a, Steps: w.steps(), RowZeros: &s.integers.rowZeros[0], RowSums: &s.integers.rowSums[0],
			C: p.out.From(part.row, part.col), Cols: part.cols, Clamp: p.clamp,
		}
		panel, ahead := abi.Bytes(s.right[:]), 0
		if size := w.panelBytes(part.cols); p.packed == nil {
			w.packPanel(panel, group, col)
		} else {
			panel = p.packed[w.panelOffset(group, col):]
			t.Ahead, ahead = uintptr(unsafe.Pointer(&panel[0]))+uintptr(size), min(size, len(panel)-size)
		}
		t.ColSums, t.B = w.split(panel, part.cols)
		p.describeColumns(&s.integers, group, col, part)
		w.Multiply(t, b.rows, ahead)
		p.epilogue.finish(s, p.out, part)
	}
}

// stage returns a block's rows as tiles read them, and lists their zero points and sums.
func (p *integerProduct) stage(s *scratch, group int, b block) simd.Grid {
	depth, length := p.right.depth(), p.right.staged()
	zeros, sums := s.integers.rowZeros[:b.rows], s.integers.rowSums[:b.rows]
	spare := simd.Grid{Data: unsafe.Pointer(&s.left), Row: length, Col: 1}
	a := p.left.rows(spare, zeros, group, b.row)
	for r := range zeros {
		zeros[r] ^= int32(p.leftFlip)
	}
	if p.leftFlip == 0 && !p.asymmetric && p.right.Group == 4 {
		return a
	}
	for r := 0; r < b.rows && depth < length; r++ { // so that the padding adds nothing to the sums
		fill(unsafe.Slice(simd.At[uint8](spare, r, depth), length-depth), p.leftFlip)
	}
	staged := spare
	if p.right.Group == 2 {
		staged = simd.Grid{Data: unsafe.Add(spare.Data, integerBytes), Row: 2 * length, Col: 2}
	}
	p.right.Stage(staged, a, &sums[0], b.rows, length, uint32(p.leftFlip))
	for r := range sums {
		sums[r] -= int32(depth) * zeros[r]
	}
	return staged
}

// describeColumns gives the tile what it needs for each column of a part of the result.
func (p *integerProduct) describeColumns(s *integerScratch, group, col int, part block) {
	if p.asymmetric {
		zeros, _ := p.zeros.at(group, col)
		for c := range part.cols {
			s.colZeros[c] = int32(int8(*simd.At[uint8](zeros, 0, c) ^ p.right.flip))
		}
		s.tile.ColZeros = &s.colZeros[0]
	}
	if p.scale.Data == nil {
		return
	}
	for c := range part.cols {
		s.scales[c] = *simd.At[float32](p.scale, 0, part.col+c)
	}
	if p.bias.Data != nil {
		copy(s.biases[:], p.bias.From(0, part.col).Floats(0, part.cols))
	} else {
		fill(s.biases[:], float32(math.Copysign(0, -1))) // adding which changes nothing
	}
	s.tile.Scales, s.tile.Biases = &s.scales[0], &s.biases[0]
	if p.addend.Data != nil {
		s.tile.Addend = p.addend.From(part.row, part.col)
	}
}
