package kernels

import (
	"fmt"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/cublas"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

func (p *Planner) matMul(a, b, out Tensor, e epilogue) {
	rank := len(a.Dims)
	batchAxes := rank - 2
	if len(b.Dims) == 2 {
		batchAxes = 0 // all of a's rows meet the same b
	}
	args := &productArgs{
		rows: int32(product(a.Dims[batchAxes : rank-1])), columns: int32(out.Dims[rank-1]), depth: int32(a.Dims[rank-1]), epilogue: e,
	}
	args.a, args.aBatchStride, args.aRowStride = p.matrices(a, batchAxes)
	args.b, args.bBatchStride, args.bRowStride = p.matrices(b, batchAxes)
	p.multiply(args, product(a.Dims[:batchAxes]), out.Address)
}

// matrices sees t as evenly spaced matrices with dense rows, which may take a copy.
func (p *Planner) matrices(t Tensor, batchAxes int) (address driver.Address, batchStride, rowStride int32) {
	last := len(t.Dims) - 1
	batchStride, evenBatches := t.merged(0, batchAxes)
	rowStride, evenRows := t.merged(batchAxes, last)
	if t.Len() > 0 && (!evenBatches || !evenRows || t.Dims[last] > 1 && t.Strides[last] != 1) {
		return p.matrices(p.dense(t), batchAxes)
	}
	if product(t.Dims[batchAxes:last]) == 1 {
		rowStride = int32(t.Dims[last]) // cuBLASLt insists on it, even with no second row
	}
	return t.Address, batchStride, rowStride
}

// multiply gives cuBLASLt the product, and a bias if that is the whole epilogue. Any other
// epilogue takes a pass of its own, which keeps the functions' definitions in one place.
func (p *Planner) multiply(args *productArgs, batches int, out driver.Address) {
	product := &cublas.Product{A: args.a, B: args.b, Out: out, Shape: cublas.Shape{
		Rows: int(args.rows), Columns: int(args.columns), Depth: int(args.depth),
		AStride: int(args.aRowStride), BStride: int(args.bRowStride),
	}}
	if s := args.epilogue.steps[0]; args.epilogue.count == 1 && s.function == numberOf(abi.Add) && s.rowStride == 0 && s.columnStride == 1 {
		product.Biased, product.Bias = true, s.z
	}
	if batches > 1 || !product.Suits() || !p.Library(product.Shape) {
		p.tile("multiply", args, batches, out)
		return
	}
	p.tryLibrary(product, func() {
		if !product.Biased && args.epilogue.count > 0 {
			p.finish(out, out, product.Rows, product.Columns, 1, args.epilogue)
		}
	}, func() { p.tile("multiply", args, 1, out) })
}

// tryLibrary plans a product by cuBLASLt, then what completes it, and then what stands in for both.
func (p *Planner) tryLibrary(product *cublas.Product, then, instead func()) {
	planned := p.Launches
	apart := func(plan func()) []Launch {
		p.Launches = nil
		plan()
		return p.Launches
	}
	launch := Launch{Node: p.node, Product: product, Then: apart(then), Instead: apart(instead)}
	launch.Blocks = launch.Instead[0].Blocks
	planned = append(planned, launch)
	p.Launches = planned
}

// leastSplitDepth keeps the traffic of partial sums small beside the work that makes them.
const leastSplitDepth = 8 * tileDepth

// tile launches our own kernel. Large tiles do twice the arithmetic for each load, so they are
// used when there are enough to fill the GPU. When even small ones are too few, as for one image
// or one sentence, the depth is split among more blocks.
func (p *Planner) tile(family string, args *productArgs, batches int, out driver.Address) {
	rows, columns, depth := int(args.rows), int(args.columns), int(args.depth)
	tilesOf := func(side int) int { return batches * ceilDiv(rows, side) * ceilDiv(columns, side) }
	side := 64
	if min(rows, columns) > 64 && tilesOf(128) >= p.Processors && (family == "multiply" || args.window.channels.value%4 == 0) {
		side = 128
	}
	tiles := tilesOf(side)
	splits := max(min(2*p.Processors/tiles, depth/leastSplitDepth), 1)
	if tiles >= p.Processors {
		splits = 1
	}
	splitDepth := max(ceilDiv(depth, splits*tileDepth), 1) * tileDepth
	splits = max(ceilDiv(depth, splitDepth), 1)

	args.out, args.splitDepth, args.splits = out, int32(splitDepth), dividing(splits)
	args.rowTiles, args.columnTiles = dividing(ceilDiv(rows, side)), dividing(ceilDiv(columns, side))
	p.launch(fmt.Sprint(family, side, p.Precision), tiles*splits, blockThreads, unsafe.Pointer(args))
	if splits > 1 {
		args.out, args.splitStride = p.scratch(splits, batches, rows, columns).Address, int32(batches*rows*columns)
		p.finish(args.out, out, batches*rows, columns, splits, args.epilogue)
		args.epilogue = epilogue{}
	}
}

func (p *Planner) finish(sums, out driver.Address, rows, columns, splits int, e epilogue) {
	quads := ceilDiv(columns, 4)
	p.spread("finish", rows*quads, unsafe.Pointer(&finishArgs{
		sums: sums, out: out, rows: int32(rows), columns: int32(columns), splits: int32(splits), quads: dividing(quads), epilogue: e,
	}))
}
