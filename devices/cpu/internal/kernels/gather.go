package kernels

import (
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// gathering copies slices of bytes. A row of its tiling is one slice.
type gathering struct {
	tiling
	data, out []byte
	indices   []int64
	// choices is the size of the axis. Each run of indices picks from its own run of
	// that many slices.
	choices int
}

func bytesOf(v *abi.View) []byte { return unsafe.Slice((*byte)(origin(v)), v.DType.Size(v.Len())) }

// indicesOf returns a gather's indices, if they are in range and all is dense.
func indicesOf(call *abi.Call, axis int) ([]int64, bool) {
	data, view := &call.Inputs[0], &call.Inputs[1]
	if !data.IsDense() || !view.IsDense() || !call.Outputs[0].IsDense() {
		return nil, false
	}
	indices, size := abi.Elements[int64](bytesOf(view)), int64(data.Dims[axis])
	return indices, !slices.ContainsFunc(indices, func(i int64) bool { return i < -size || i >= size })
}

func fromEnd(index int64, size int) int {
	if index < 0 {
		return int(index) + size
	}
	return int(index)
}

func gather(p abi.Gather, dtype abi.DType) kernel {
	return func(r *Runner, call *abi.Call) error {
		indices, ok := indicesOf(call, p.Axis)
		data, count := &call.Inputs[0], elements(call.Inputs[0].Dims[p.Axis+1:])
		if !ok || (count|data.Offset|call.Outputs[0].Offset)*dtype.Bits()%8 != 0 { // slices must be whole bytes
			return errUnsuited
		}
		out, size := bytesOf(&call.Outputs[0]), dtype.Size(count)
		tiles := tilingOfArea(len(out)/size, size, 4*r.streamingGrain(len(out)/4))
		r.gathering = gathering{tiles, bytesOf(data), out, indices, data.Dims[p.Axis]}
		return r.team.For(tiles.count, &r.gathering)
	}
}

func (w *gathering) Do(task int, _ *workers.Worker) {
	b := w.block(task)
	switch w.cols { // a call to copy would cost more than so few bytes
	case 1:
		gatherSmall[uint8](w, b)
	case 4:
		gatherSmall[[4]byte](w, b)
	case 8:
		gatherSmall[[8]byte](w, b)
	case 12:
		gatherSmall[[12]byte](w, b)
	default:
		w.gatherSlices(b)
	}
}

func gatherSmall[T any](w *gathering, b block) {
	out := unsafe.Slice((*T)(unsafe.Pointer(&w.out[b.row*w.cols])), b.rows)
	for run, i := b.row/len(w.indices), b.row%len(w.indices); len(out) > 0; run, i = run+1, 0 {
		choices := unsafe.Slice((*T)(unsafe.Pointer(&w.data[run*w.choices*w.cols])), w.choices)
		indices := w.indices[i:min(len(w.indices), i+len(out))]
		for k, index := range indices {
			out[k] = choices[fromEnd(index, len(choices))]
		}
		out = out[len(indices):]
	}
}

func (w *gathering) gatherSlices(b block) {
	run, i := b.row/len(w.indices), b.row%len(w.indices)
	for row := b.row; row < b.row+b.rows; row++ {
		from := run*w.choices + fromEnd(w.indices[i], w.choices)
		copy(w.out[row*w.cols+b.col:][:b.cols], w.data[from*w.cols+b.col:])
		i++
		if i == len(w.indices) {
			run, i = run+1, 0
		}
	}
}

func literal(_ *Runner, call *abi.Call) error {
	out := abi.Elements[int64](bytesOf(&call.Outputs[0]))
	for i := range out {
		out[i] = int64(call.Params[i])
	}
	return nil
}

func count(_ *Runner, call *abi.Call) error {
	out := abi.Elements[int64](bytesOf(&call.Outputs[0]))
	for i := range out {
		out[i] = int64(i)
	}
	return nil
}
