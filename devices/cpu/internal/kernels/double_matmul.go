package kernels

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// doubleProduct is a MatMul of float64s. Each sum runs through the depth in order, as
// the reference's does. The tiling cuts one group's result.
type doubleProduct struct {
	*Engine
	tiling
	left     matrix
	right    weights
	out      simd.Grid
	epilogue *epilogue
}

const (
	double = 8 // bytes
	// A task takes the right side in panels of this size, which stay in L1 while its rows go by.
	doublePanelRows, doublePanelCols = 32, 96
	mostDoubleProduct                = 1 << 20
)

func doubleMatMul(steps []step) kernel {
	return func(r *Runner, call *abi.Call) error {
		a, b, out := &call.Inputs[0], &call.Inputs[1], &call.Outputs[0]
		if !multiplies(a.Dims, b.Dims, out.Dims) || !out.IsDense() {
			return errUnsuited
		}
		p, split := &r.doubleProduct, len(a.Dims)-1
		if p.epilogue = r.bindEpilogue(steps, call, split); p.epilogue == nil {
			return errUnsuited
		}
		p.left.bind(a, split)
		p.right.bindMatrix(b)
		rows, cols, depth := elements(a.Dims[:split])/p.right.groups, p.right.cols, p.right.depth()
		blockCols, grain := evenly(cols, doublePanelCols), r.grain(out.Len()*depth, leastProduct/4, mostDoubleProduct)
		p.Engine, p.out = r.Engine, dense(out, cols)
		p.tiling = newTiling(rows, cols, evenly(rows, max(4, grain/(blockCols*depth))), blockCols)
		return r.team.For(p.right.groups*p.count, p)
	}
}

func (p *doubleProduct) Do(task int, worker *workers.Worker) {
	s, group, b := p.scratch(worker), task/p.count, p.block(task%p.count)
	b.row += group * p.rows
	for first := 0; first < p.right.depth(); first += doublePanelRows {
		panel, depth := p.right.tap(group, 0).From(first, b.col), min(doublePanelRows, p.right.depth()-first)
		if panel.Col != double {
			copied := simd.Grid{Data: unsafe.Pointer(&s.right), Row: b.cols * double, Col: double}
			simd.Move[uint64](copied, panel, depth, b.cols)
			panel = copied
		}
		for row := b.row; row < b.row+b.rows; row++ {
			x, _ := p.left.at(row, first)
			y := unsafe.Slice(simd.At[float64](p.out, row, b.col), b.cols)
			if first == 0 {
				clear(y)
			}
			addRows(y, rowOf[float64](x, 0), panel, depth)
		}
	}
	p.epilogue.finish(s, p.out, b)
}

// addRows adds to y each row of a panel, times its element of x.
func addRows(y []float64, x strided[float64], panel simd.Grid, rows int) {
	row := func(i int) []float64 { return unsafe.Slice(simd.At[float64](panel, i, 0), len(y)) }
	i := 0
	for ; i+4 <= rows; i += 4 { // for one load and store of y
		x0, x1, x2, x3 := *x.at(i), *x.at(i + 1), *x.at(i + 2), *x.at(i + 3)
		w0, w1, w2, w3 := row(i), row(i+1), row(i+2), row(i+3)
		for c, total := range y {
			total += x0 * w0[c]
			total += x1 * w1[c]
			total += x2 * w2[c]
			y[c] = total + x3*w3[c]
		}
	}
	for ; i < rows; i++ {
		scale := *x.at(i)
		for c, w := range row(i) {
			y[c] += scale * w
		}
	}
}
