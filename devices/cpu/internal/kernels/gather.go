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

func (w *gathering) Do(task int, _ *workers.Seat) {
	b := w.block(task)
	run, i := b.row/len(w.indices), b.row%len(w.indices)
	for row := b.row; row < b.row+b.rows; row++ {
		from := run*w.choices + fromEnd(w.indices[i], w.choices)
		copy(w.out[row*w.cols+b.col:][:b.cols], w.data[from*w.cols+b.col:])
		if i++; i == len(w.indices) {
			run, i = run+1, 0
		}
	}
}

func gatherElements(p abi.GatherElements, dtype abi.DType) kernel {
	size := width(dtype)
	if size == 0 {
		return nil
	}
	return func(r *Runner, call *abi.Call) error {
		data, dims := &call.Inputs[0], call.Inputs[1].Dims
		indices, ok := indicesOf(call, p.Axis)
		for k := range dims {
			ok = ok && (k == p.Axis || dims[k] <= data.Dims[k])
		}
		if !ok {
			return errUnsuited
		}
		from, out := bytesOf(data), bytesOf(&call.Outputs[0])
		for i, index := range indices {
			offset, rest := 0, i
			for k := len(dims) - 1; k >= 0; k-- {
				at := rest % dims[k]
				if rest /= dims[k]; k == p.Axis {
					at = fromEnd(index, data.Dims[k])
				}
				offset += at * data.Strides[k]
			}
			copy(out[i*size:][:size], from[offset*size:])
			if (i+1)%(16<<10) == 0 {
				if err := r.team.Checkpoint(); err != nil {
					return err
				}
			}
		}
		return nil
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
