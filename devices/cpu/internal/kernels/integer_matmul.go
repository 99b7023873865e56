package kernels

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

func (b *builder) integerMatMul(node *abi.Node, steps []step) kernel {
	var pack *packs.Pack
	routines := b.integersFor(node.Inputs[1])
	if view, ok := b.constant(node.Inputs[1]); ok && len(view.Dims) >= 2 {
		w := new(byteWeights)
		w.use(routines, view.DType)
		w.bindMatrix(&view)
		pack = b.packBytes(node.Inputs[1], w)
		if len(view.Dims) > 2 && w.groups == 1 { // The batches' zero points may differ.
			b.keep(node.Inputs[1])
		}
	}
	return func(r *Runner, call *abi.Call) error {
		a, b, out := &call.Inputs[0], &call.Inputs[1], &call.Outputs[0]
		p, left, split := &r.integerProduct, &r.byteRows, len(a.Dims)-1
		if !multiplies(a.Dims, b.Dims, out.Dims) || !out.IsDense() ||
			!isFolded(call.Inputs[2].Dims, a.Dims, split) || !isFolded(call.Inputs[3].Dims, b.Dims, len(b.Dims)-2) {
			return errUnsuited
		}
		p.right.use(routines, b.DType)
		p.right.bindMatrix(b)
		p.zeros.bind(&call.Inputs[3], len(b.Dims)-1)
		// Batches that share a matrix are one group, which has one row of zero points.
		zerosDiffer := p.zeros.Row != 0 || len(p.zeros.outer) > 0
		if p.epilogue = r.bindEpilogue(steps, call, split); p.epilogue == nil || p.right.groups == 1 && zerosDiffer {
			return errUnsuited
		}
		left.codes.bind(a, split)
		left.zeros.bind(&call.Inputs[2], split)
		left.depth, left.groupRows = a.Dims[split], elements(a.Dims[:split])/p.right.groups
		p.left, p.out, p.groupRows, p.groupCols = left, dense(out, p.right.cols), left.groupRows, 0
		return p.run(r, call, left.groupRows, pack)
	}
}

// isFolded reports whether folded is dims with 1 in place of an axis.
func isFolded(folded, dims []int, axis int) bool {
	return len(folded) == len(dims) && folded[axis] == 1 &&
		slices.Equal(folded[:axis], dims[:axis]) && slices.Equal(folded[axis+1:], dims[axis+1:])
}

// byteRows is the left side of an IntegerMatMul.
type byteRows struct {
	codes, zeros     matrix
	depth, groupRows int
}

func (m *byteRows) rows(spare simd.Grid, zeros []int32, group, row int) simd.Grid {
	row += group * m.groupRows
	for r := range zeros {
		zero, _ := m.zeros.at(row+r, 0)
		zeros[r] = int32(*(*uint8)(zero.Data))
	}
	for done := 0; done < len(zeros); {
		g, run := m.codes.at(row+done, 0)
		if run = min(run, len(zeros)-done); run == len(zeros) && g.Col == 1 && m.depth == spare.Row {
			return g
		}
		simd.Move[uint8](spare.From(done, 0), g, run, m.depth)
		done += run
	}
	return spare
}
