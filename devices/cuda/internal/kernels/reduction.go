package kernels

import (
	"math/bits"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
)

const (
	warp = 32
	// longRow is the length beyond which a row keeps a whole block busy.
	longRow = 1024
)

func (p *Planner) rows(kernel string, args rowArgs, x, out Tensor) {
	rows, columns := rowsOf(out.Dims)
	lanes := warp
	if columns > longRow {
		lanes = blockThreads
	}
	args.x, args.out, args.rows, args.columns, args.lanes = x.Address, out.Address, int32(rows), int32(columns), int32(lanes)
	p.launch(kernel, ceilDiv(rows, blockThreads/lanes), blockThreads, unsafe.Pointer(&args))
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

// powerOfTwo returns the least that is at least n.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }

func (p *Planner) attention(a abi.Attention, inputs []Tensor, out Tensor) {
	q, k := inputs[0], inputs[1]
	batch, queries, count, values := out.Dims[0], out.Dims[1], out.Dims[2], out.Dims[3]
	kernel, width := "attend64", 64
	if max(q.Dims[3], values) <= 32 {
		kernel, width = "attend32", 32
	}
	tiles, slices := ceilDiv(queries, attentionQueries), ceilDiv(values, width)
	headsOf := func(t Tensor) heads { return heads{t.Address, t.stride(0), t.stride(1), t.stride(2), t.stride(3)} }
	args := &attentionArgs{
		q: headsOf(q), k: headsOf(k), v: headsOf(inputs[2]), out: out.Address,
		queries: int32(queries), keys: int32(k.Dims[1]), features: int32(q.Dims[3]), values: int32(values),
		zeroNaN: flag(a.ZeroNaN), scale: float32(a.Scale),
		queryTiles: dividing(tiles), slices: dividing(slices), heads: dividing(count), headsPerKeyHead: dividing(count / max(k.Dims[2], 1)),
	}
	if a.Masked {
		args.mask = headsOf(inputs[3])
		args.mask.position, args.mask.head = args.mask.head, args.mask.position
	}
	p.launch(kernel, batch*count*slices*tiles, attentionThreads, unsafe.Pointer(args))
}
