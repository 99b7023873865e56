package kernels

import (
	"math/bits"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

const (
	warp = 32
	// longRow is the length beyond which a row keeps a whole block busy.
	longRow = 1024
)

func (p *Planner) rows(kernel string, args rowArgs, x, out Tensor) {
	p.launch(kernel, args.over(x, out.Address), blockThreads, unsafe.Pointer(&args))
}

// over shares out the rows of x, and returns how many blocks they take.
func (args *rowArgs) over(x Tensor, out driver.Address) (blocks int) {
	rows, columns := rowsOf(x.Dims)
	lanes := warp
	if columns > longRow {
		lanes = blockThreads
	}
	args.x, args.out, args.rows, args.columns, args.lanes = x.Address, out, int32(rows), int32(columns), int32(lanes)
	return ceilDiv(rows, blockThreads/lanes)
}

// reduce has neighbouring threads read neighbouring elements: those of one result if the folded
// axis is the last, and otherwise those of successive results.
func (p *Planner) reduce(r abi.Reduce, x, out Tensor) {
	size, inner := product(x.Dims[r.First:r.Last+1]), product(x.Dims[r.Last+1:])
	apart := min(powerOfTwo(inner), warp)
	ways := min(powerOfTwo(ceilDiv(size, 4)), blockThreads/apart)
	kernel := "reduceFloat"
	if out.DType == abi.Int64 {
		kernel = "reduceInteger"
	}
	p.launch(kernel, ceilDiv(out.Len(), blockThreads/ways), blockThreads, unsafe.Pointer(&reduceArgs{
		x: x.Address, out: out.Address, function: numberOf(r.Func),
		count: int32(out.Len()), size: int32(size), ways: int32(ways), apart: int32(apart), inner: dividing(inner),
	}))
}

// bounds has each block take a share of x. If there are several, it then finds the bounds of theirs.
func (p *Planner) bounds(x, out Tensor) {
	const share = 16 * blockThreads
	blocks, found := max(ceilDiv(x.Len(), share), 1), out
	if blocks > 1 {
		found = p.scratch(blocks, 2)
	}
	p.launch("bounds", blocks, blockThreads, unsafe.Pointer(&boundsArgs{
		rows: rowArgs{x: x.Address, out: found.Address, rows: int32(blocks), columns: share, lanes: blockThreads}, count: int32(x.Len()),
	}))
	if blocks > 1 {
		p.bounds(found, out)
	}
}

// powerOfTwo returns the least that is at least n.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }

func (p *Planner) reduceRows(r abi.ReduceRows, x, offsets, out Tensor) {
	rows, columns := out.Dims[0], out.Dims[1]
	slices := ceilDiv(columns, warp)
	p.launch("reduceRows", rows*slices, blockThreads, unsafe.Pointer(&reduceRowsArgs{
		x: x.Address, out: out.Address, function: numberOf(r.Func), columns: int32(columns), slices: dividing(slices),
		rows: p.packedRows(offsets, x.Dims[0]),
	}))
}

func (p *Planner) packedRows(offsets Tensor, tokens int) packedRows {
	return packedRows{offsets.indices(), int32(offsets.Len() - 1), int32(tokens), p.fault()}
}
