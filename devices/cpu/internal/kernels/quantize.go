package kernels

import (
	"math"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// bounding finds the least and the greatest element. Each task has bounds of its own.
type bounding struct {
	tier  *simd.Tier
	x     []float32
	grain int
	found [256][2]float32
}

func findBounds(r *Runner, call *abi.Call) error {
	in, out := &call.Inputs[0], &call.Outputs[0]
	if in.Len() == 0 || out.Len() != 2 || !in.IsDense() || !out.IsDense() {
		return errUnsuited
	}
	w, bounds := &r.bounding, (*[2]float32)(origin(out))
	w.tier, w.grain, *bounds = r.tier, roundUp(r.streamingGrain(in.Len()), 64), [2]float32{}
	for rest := abi.Elements[float32](bytesOf(in)); len(rest) > 0; rest = rest[len(w.x):] {
		w.x = rest[:min(len(rest), len(w.found)*w.grain)]
		tasks := ceilDiv(len(w.x), w.grain)
		if err := r.team.For(tasks, w); err != nil {
			return err
		}
		r.tier.Bounds(bounds, unsafe.Slice(&w.found[0][0], 2*tasks))
	}
	return nil
}

func (w *bounding) Do(task int, _ *workers.Worker) {
	w.found[task] = [2]float32{}
	w.tier.Bounds(&w.found[task], w.x[task*w.grain:min((task+1)*w.grain, len(w.x))])
}

func (b *builder) quantize(dtype abi.DType) kernel {
	tier, flip := b.tier, signFlip(dtype)
	switch dtype {
	case abi.Uint8, abi.Int8:
		return mapped(alongCodings(flip, tier.Quantize))
	case abi.Uint16, abi.Int16:
		return mapped(alongCodings(flip, quantizeWords))
	}
	return nil
}

// alongCodings applies a routine to runs that share a scale and a zero point.
//
//go:noinline
func alongCodings[Code uint8 | uint16](flip uint32, routine func(dst []Code, x []float32, c simd.Coding)) mapper {
	return func(dst simd.Grid, in [3]simd.Grid, rows, cols int) {
		x, scale, zero, run := in[0], in[1], in[2], 1
		if dst.Col == int(unsafe.Sizeof(Code(0))) && x.Col == simd.Float && scale.Col == 0 && zero.Col == 0 {
			run = cols
		}
		for r := range rows {
			for c := 0; c < cols; c += run {
				coding := simd.Coding{Scale: *simd.At[float32](scale, r, c), Zero: float32(*simd.At[Code](zero, r, c) ^ Code(flip)), Flip: flip}
				routine(unsafe.Slice(simd.At[Code](dst, r, c), run), x.From(r, c).Floats(0, run), coding)
			}
		}
	}
}

func quantizeWords(dst []uint16, x []float32, c simd.Coding) {
	// Floats near this one are whole, and their bits count up one by one. The bits of
	// other positive floats lie beyond those, and are clamped.
	const rounder, rounderBits, infinityBits = 0x1.8p23, 0x4b400000, 0x7f800000
	offset, dst := int64(c.Zero)-rounderBits, dst[:len(x)]
	for i, v := range x {
		bits := math.Float32bits(v/c.Scale + rounder)
		code := int64(bits) + offset
		if bits > infinityBits { // negative, or NaN
			code = 0
		}
		dst[i] = uint16(min(max(code, 0), math.MaxUint16)) ^ uint16(c.Flip)
	}
}

// dequantizing sees its output as rows, along which runs of codes share a scale.
type dequantizing struct {
	*Engine
	tiling
	coded
	// run is the codes that share a scale. There are scaleCols scales in a row, and a
	// scale serves every repeat codes.
	run, repeat, scaleCols int
	codeStep               int
	out                    simd.Grid
	epilogue               *epilogue
}

func dequantize(p abi.Dequantize, node *abi.Node, steps []step) kernel {
	prepared, ok := newCoded(node.Inputs)
	if !ok || p.Block > 0 && p.Axis != node.Outputs[0].Rank-1 {
		return nil
	}
	return func(r *Runner, call *abi.Call) error {
		w, out := &r.dequantizing, &call.Outputs[0]
		w.Engine, w.coded, w.repeat = r.Engine, prepared, max(p.Block, 1)
		w.bind(call.Inputs)
		split := sharedColumns(call)
		if p.Block > 0 {
			split = p.Axis
		}
		w.epilogue = r.bindEpilogue(steps, call, split)
		if w.epilogue == nil || !out.IsDense() || !hasDims(out.Dims, *w.codes) || !w.fits(p.Axis, w.repeat) {
			return errUnsuited
		}
		rows, cols := elements(out.Dims[:split]), elements(out.Dims[split:])
		w.run, w.scaleCols, w.codeStep = w.repeat, elements(w.scales.Dims[split:]), columnStride(w.codes, split)
		if columnStride(w.scales, split) == 0 && columnStride(w.zeros, split) == 0 {
			w.run = cols
		}
		w.out, w.tiling = dense(out, cols), tilingOfArea(rows, cols, r.streamingGrain(rows*cols))
		return r.team.For(w.count, w)
	}
}

// columnStride is the stride of the axes from split on, taken as one.
func columnStride(v *abi.View, split int) (stride int) {
	for k := split; k < len(v.Dims); k++ {
		if v.Dims[k] != 1 {
			stride = v.Strides[k]
		}
	}
	return stride
}

func (w *dequantizing) Do(task int, worker *workers.Worker) {
	s, b := w.scratch(worker), w.block(task)
	dst := w.out.From(b.row, b.col)
	y := dst
	if len(w.epilogue.steps) > 0 { // whose operands the output may overwrite
		y = simd.Dense(s.left[:], b.cols)
	}
	for r := range b.rows {
		for col, end := b.col, b.col+b.cols; col < end; {
			n := min(w.run-col%w.run, end-col)
			w.decode(y.From(r, col-b.col).Floats(0, n), b.row+r, col)
			col += n
		}
	}
	if len(w.epilogue.steps) > 0 {
		w.epilogue.apply(s, dst, y, b)
	}
}

// decode fills y from the run of codes that starts at an element.
func (w *dequantizing) decode(y []float32, row, col int) {
	place, which := placeOf(w.codes, row*w.cols+col), row*w.scaleCols+col/w.repeat
	scale, zero := numbers(nil).at(w.scales, placeOf(w.scales, which)), w.zeroValues.at(w.zeros, placeOf(w.zeros, which))
	switch dtype := w.codes.DType; {
	case isByte(dtype) && w.zeros.DType == dtype && w.codeStep == 1:
		flip := signFlip(dtype)
		w.tier.Dequantize(y, w.codes.Data[place:][:len(y)], simd.Coding{Scale: scale, Zero: zero + float32(flip), Flip: flip})
	case dtype == abi.Uint16:
		dequantizeWords(y, abi.Elements[uint16](w.codes.Data), place, w.codeStep, zero, scale)
	case dtype == abi.Int16:
		dequantizeWords(y, abi.Elements[int16](w.codes.Data), place, w.codeStep, zero, scale)
	default:
		for i := range y {
			y[i] = (w.codeValues.at(w.codes, place+i*w.codeStep) - zero) * scale
		}
	}
}

func dequantizeWords[T uint16 | int16](y []float32, codes []T, first, step int, zero, scale float32) {
	for i := range y {
		y[i] = (float32(codes[first+i*step]) - zero) * scale
	}
}
