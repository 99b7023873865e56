package kernels

import (
	"fmt"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
)

// integerMatMul takes the tiles of the other quantised products, with sums that stay integers.
func (p *Planner) integerMatMul(a, b, aZero, bZero, out Tensor, e epilogue) {
	args, lines := narrowArgsOf(a, out, runCodes, e), wholeRuns(b.transposed())
	rows, batches := int(args.rows), product(b.Dims[:len(b.Dims)-2])
	_, depth := rowsOf(lines.Dims)
	lines.Address = b.Address
	if !b.inLines {
		lines.Address = p.scratch(lines.Len() / 4).Address
		if from := b.transposed(); from.Len() > 0 {
			p.copy(from, lines.with(from.Dims, lines.Strides))
		}
	}
	runs := depth / runCodes
	args.lines, args.lineStride, args.zeros = lines.Address, int32(depth/16), p.zeroPoints(bZero, abi.Uint8)
	args.a, args.parts, args.runs = p.scratch(rows, runs, codeRunFloats).Address, 1, int32(runs)
	args.rows, args.integral = int32(rows/batches), flag(out.DType == abi.Int32)

	cutting := &cutArgs{out: args.a, zeros: p.zeroPoints(aZero, abi.Int8), count: int32(rows * runs), depth: args.depth, runs: dividing(runs)}
	cutting.x, _, cutting.rowStride = p.matrices(a, 0)
	p.spread("cutRuns", rows*depth/4, unsafe.Pointer(cutting))
	p.multiplyCodes("Integers", args, batches)
}

func (p *Planner) zeroPoints(t Tensor, wanted abi.DType) (zeros zeroPoints) {
	zeros.data, zeros.stride = p.flat(t)
	if t.DType != wanted {
		zeros.flip = 0x80
	}
	return zeros
}

// packBytes gives each column of an IntegerMatMul's constant weights whole runs.
func packBytes(w abi.View) *Pack {
	lines := wholeRuns(Tensor{Layout: w.Layout}.transposed())
	return &Pack{First: 1, Count: 1, Form: fmt.Sprint("bytes ", w.Layout), Tensor: Tensor{DType: w.DType, Layout: abi.Dense(w.Dims...), inLines: true}, Bytes: func() []byte {
		packed := make([]byte, lines.Len())
		inParallel(w.Dims[1], func(first, end int) {
			for column := first; column < end; column++ {
				for k := range w.Dims[0] {
					packed[column*lines.Dims[1]+k] = w.Data[placeOf(w, k, column)]
				}
			}
		})
		return packed
	}}
}
