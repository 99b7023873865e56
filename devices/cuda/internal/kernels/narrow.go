package kernels

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/cublas"
)

// Products by narrow weights, which have been packed with a line for each column of the result.

const (
	// A run is the 32 bytes of depth that a tensor core takes at once.
	runHalves, runCodes = 16, 32
	// codeRunFloats is the size of a run of codes with its factors.
	codeRunFloats = 12
)

// halfFormats says how many parts hold a float32: float16 has 22 of its 24 bits in two, and
// bfloat16 all of them in three. It also gives the least capability that has tensor cores for the
// format. Below [TensorCapability], only cuBLASLt uses them.
var halfFormats = map[abi.DType]struct {
	name              string
	parts, capability int
	element           cublas.Element
}{abi.Float16: {"Float16", 2, 70, cublas.RealFloat16}, abi.BFloat16: {"BFloat16", 3, TensorCapability, cublas.RealBFloat16}}

// parts drops the last of them if the precision allows rounding to 11 bits.
func (p *Planner) parts(exact int) int {
	if p.Precision != Float32 {
		return exact - 1
	}
	return exact
}

// wholeRuns returns a dense tensor like t whose rows are padded to runs of codes.
func wholeRuns(t Tensor) Tensor {
	last := len(t.Dims) - 1
	return Tensor{DType: t.DType, Layout: abi.Dense(append(t.Dims[:last:last], max(ceilDiv(t.Dims[last], runCodes), 1)*runCodes)...)}
}

func narrowArgsOf(a, out Tensor, run int, e epilogue) narrowArgs {
	rows, columns := rowsOf(out.Dims)
	_, depth := rowsOf(a.Dims)
	return narrowArgs{out: out.Address, rows: int32(rows), columns: int32(columns), depth: int32(depth), runs: int32(ceilDiv(depth, run)), epilogue: e}
}

// mixedMatMul multiplies few rows in float32. More go to tensor cores, as sums of halves.
func (p *Planner) mixedMatMul(a, w, out Tensor, e epilogue) {
	format, args := halfFormats[w.DType], narrowArgsOf(a, out, runHalves, e)
	args.lines, args.lineStride = w.Address, w.stride(1)/8
	inFloat32 := func() {
		args.a, _, args.rowStride = p.matrices(a, 0)
		p.dots(format.name, args, 1)
	}
	rows, columns, depth, parts := int(args.rows), int(args.columns), runHalves*int(args.runs), p.parts(format.parts)
	if rows <= fewRows || p.Capability < format.capability {
		inFloat32()
		return
	}
	// To the library, the parts are more rows.
	product := &cublas.Product{B: w.Address, Shape: cublas.Shape{
		Factors: format.element, Rows: parts * rows, Columns: columns, Depth: depth, AStride: depth, BStride: int(w.stride(1)),
	}}
	library := parts*out.Len() <= maxElements && product.Suits() && p.Library(product.Shape)
	if !library && p.Capability < TensorCapability {
		inFloat32()
		return
	}

	split, unscale := args, step{function: numberOf(abi.Mul), z: p.scratch(rows).Address, rowStride: 1}
	split.a, split.parts = p.scratch(parts, rows, depth/2).Address, int32(parts)
	split.epilogue.count++
	copy(split.epilogue.steps[:], slices.Concat([]step{unscale}, e.steps[:]))
	splitting := &splitArgs{out: split.a, parts: split.parts, depth: int32(depth), dtype: int32(w.DType)}
	p.launch("splitRows", splitting.rows.over(p.dense(a), unscale.z), blockThreads, unsafe.Pointer(splitting))

	own := func() { p.narrowTiles(format.name, split, 1, 128) }
	if p.Capability < TensorCapability {
		own = inFloat32
	}
	if !library {
		own()
		return
	}
	product.A, product.Out = split.a, p.scratch(parts, rows, columns).Address
	p.tryLibrary(product, func() { p.finish(product.Out, out.Address, rows, columns, parts, split.epilogue) }, own)
}

// codedMatMul rounds the rows to so many parts of 8 bits. One is what QuantizedMatMul allows, and
// three hold 24 bits of a run's largest element.
func (p *Planner) codedMatMul(a, w, out Tensor, parts int, e epilogue) {
	args := narrowArgsOf(a, out, runCodes, e)
	count := int(args.rows) * int(args.runs)
	args.a, args.parts, args.codes = p.scratch(parts, count, codeRunFloats).Address, int32(parts), w.coding.at(w.Address)
	rounding := &roundArgs{out: args.a, count: int32(count), depth: args.depth, parts: args.parts, runs: dividing(int(args.runs))}
	rounding.x, _, rounding.rowStride = p.matrices(a, 0)
	p.spread("roundRuns", count*runCodes/4, unsafe.Pointer(rounding))
	p.multiplyCodes(fmt.Sprint("Codes", w.coding.group), args, 1)
}

func (p *Planner) multiplyCodes(format string, args narrowArgs, batches int) {
	if args.rows <= fewRows || p.Capability < TensorCapability {
		p.dots(format, args, batches)
	} else {
		p.narrowTiles(format, args, batches, 64)
	}
}

// dots takes any number of rows, fewRows at a time. Neighbouring blocks read the same weights, so
// those come from memory once.
func (p *Planner) dots(format string, args narrowArgs, batches int) {
	p.launch("dot"+format, batches*args.tile(fewRows, 4*dotThreads/warp), dotThreads, unsafe.Pointer(&args))
}

// tile sets the size of a block's tile, and returns how many tiles a batch has.
func (args *narrowArgs) tile(rows, columns int) int {
	args.rowTiles, args.columnTiles = dividing(ceilDiv(int(args.rows), rows)), dividing(ceilDiv(int(args.columns), columns))
	return int(args.rowTiles.value) * int(args.columnTiles.value)
}

// narrowTiles takes the largest tiles, up to a side, that the rows fill and that fill the GPU.
// It never splits the depth, which would change the order of a row's sum.
func (p *Planner) narrowTiles(format string, args narrowArgs, batches, side int) {
	for side > 32 && (int(args.rows) <= side/2 || batches*args.tile(side, side) < p.Processors) {
		side /= 2
	}
	p.launch(fmt.Sprint("multiply", side, "By", format), batches*args.tile(side, side), blockThreads, unsafe.Pointer(&args))
}

func (p *Planner) gatherCodes(w, picks, out Tensor) {
	list, stride := p.flat(picks)
	count := out.Len() / runCodes
	p.spread(fmt.Sprint("gatherCodes", w.coding.group), count, unsafe.Pointer(&gatherCodesArgs{
		codes: w.coding.at(w.Address), picks: indices{list, stride}, out: out.Address,
		count: int32(count), rows: int32(w.coding.rows), runs: dividing(w.coding.runs()), fault: p.fault(),
	}))
}
