package kernels

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

func (b *builder) matMul(node *abi.Node, steps []step) kernel {
	dtype := node.Inputs[1].DType
	if node.Primitive == (abi.MixedMatMul{Round: true}) {
		dtype = abi.BFloat16
	}
	_, pack := b.packMatrix(node.Inputs[1], dtype)
	if pack == nil && dtype != abi.Float32 {
		return nil // the host makes a mixed product only of constant weights
	}
	return func(r *Runner, call *abi.Call) error {
		a, b, out := &call.Inputs[0], &call.Inputs[1], &call.Outputs[0]
		if !multiplies(a.Dims, b.Dims, out.Dims) || !out.IsDense() {
			return errUnsuited
		}
		p, left, split := &r.product, &r.matrixRows, len(a.Dims)-1
		if p.epilogue = r.bindEpilogue(steps, call, split); p.epilogue == nil {
			return errUnsuited
		}
		p.right.bindMatrix(b)
		p.right.dtype = dtype
		left.bind(a, split)
		left.tier, left.groupRows = r.tier, elements(a.Dims[:split])/p.right.groups
		p.left, p.taps, p.length = left, 1, p.right.channels
		p.out, p.groupRows, p.groupCols = dense(out, p.right.cols), left.groupRows, 0
		p.sparse = left.groupRows > simd.LowRows && left.Col == simd.Float && looksSparse(left.Data, p.length)
		return p.run(r, left.groupRows, pack)
	}
}

// packMatrix asks for a product's right side in panels of a dtype, if it is a constant.
func (b *builder) packMatrix(operand abi.Operand, dtype abi.DType) (*weights, *packs.Pack) {
	view, ok := b.constant(operand)
	if !ok || len(view.Dims) < 2 {
		return nil, nil
	}
	w := new(weights)
	w.bindMatrix(&view)
	w.dtype = dtype
	return w, b.packPanels(matrixForm(view.DType, dtype), operand, w)
}

func matrixForm(stored, packed abi.DType) string {
	return fmt.Sprint("matrix of ", stored, " as ", packed)
}

// multiplies reports whether dimensions make a product with some depth.
func multiplies(a, b, out []int) bool {
	i, j := len(a)-1, len(b)-1
	return i >= 0 && j >= 1 && len(out) == len(a) && slices.Equal(a[:i], out[:i]) && b[j] == out[i] &&
		a[i] == b[j-1] && a[i] > 0 && (j == 1 || i == j && slices.Equal(a[:i-1], b[:j-1]))
}

// matrixRows is the left side of a MatMul.
type matrixRows struct {
	matrix
	tier      *simd.Tier
	groupRows int
}

func (m *matrixRows) point(s *scratch, group, row, rows int, d slice) {
	for done := 0; done < rows; {
		g, run := m.at(group*m.groupRows+row+done, d.offset)
		run = min(run, rows-done)
		if g.Col != simd.Float {
			copied := simd.Dense(s.left[done*d.length:], d.length)
			m.tier.Copy(copied, g, run, d.length)
			g = copied
		}
		pointAt(s.table[done:done+run], g)
		done += run
	}
}
