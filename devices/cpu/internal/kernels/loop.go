package kernels

import (
	"time"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
)

// countTrip is the kernel of Repeat. [Runner.Run] does the going back.
func countTrip(_ *Runner, call *abi.Call) error {
	*(*int64)(origin(&call.Outputs[0]))++
	return nil
}

// nodeAfter returns the index of the call that follows one that has just run.
func nodeAfter(calls []abi.Call, i int) int {
	call := &calls[i]
	p, repeats := call.Node.Primitive.(abi.Repeat)
	if !repeats || p.From < 0 || p.From > i || len(call.Params) != 1 || call.Outputs[0].Len() != 1 || call.Inputs[1].Len() != 1 {
		return i + 1
	}
	if *(*uint8)(origin(&call.Inputs[1])) != 0 && *(*int64)(origin(&call.Outputs[0])) < int64(call.Params[0]) {
		return p.From
	}
	return i + 1
}

// addTime records a call. A node in a loop lasts as long as all its calls together.
func addTime(t *abi.Timing, start, end time.Duration) {
	if t.End == 0 {
		t.Start, t.End = start, start
	}
	t.End += end - start
}

// separate lays the times of a loop's nodes end to end, since a trace cannot show an overlap.
func separate(timings []abi.Timing) {
	for i := 1; i < len(timings); i++ {
		t, overlap := &timings[i], max(timings[i-1].End-timings[i].Start, 0)
		t.Start, t.End = t.Start+overlap, t.End+overlap
	}
}

func (b *builder) storeRow(dtype abi.DType) kernel {
	move := b.copy(dtype)
	if move == nil {
		return nil
	}
	return func(r *Runner, call *abi.Call) error {
		rows, x := &call.Outputs[0], &call.Inputs[2]
		if len(rows.Dims) == 0 || !rows.IsDense() || !hasDims(rows.Dims[1:], *x) || call.Inputs[1].Len() != 1 {
			return errUnsuited
		}
		index, n := *(*int64)(origin(&call.Inputs[1])), x.Len()
		if index < 0 || index >= int64(rows.Dims[0]) {
			return errUnsuited
		}
		row := &r.row[0]
		*row = abi.View{DType: dtype, Data: rows.Data, Layout: abi.Layout{Offset: rows.Offset + int(index)*n, Dims: x.Dims, Strides: rows.Strides[1:]}}
		if n <= shortLength && x.IsDense() {
			copy(unsafe.Slice((*byte)(origin(row)), n*width(dtype)), bytesOf(x))
			return nil
		}
		r.part = abi.Call{Inputs: call.Inputs[2:], Outputs: r.row[:]}
		return move(r, &r.part)
	}
}
