package kernels

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// referenceGrain is the fewest elements that are worth a task of a reference kernel.
const referenceGrain = 4 << 10

// reference runs a call that has no tuned kernel: in parts, on all threads, if it can be cut.
func (r *Runner) reference(call *abi.Call) error {
	if slices.ContainsFunc(call.Inputs, isOnlyPacked) {
		return withoutWeights(call)
	}
	size := call.Outputs[0].Len()
	for _, in := range call.Inputs {
		size = max(size, in.Len())
	}
	if size <= referenceGrain {
		return reference.Run(call)
	}
	return r.team.Alone(func() error {
		out := &call.Outputs[0]
		axis := slices.IndexFunc(out.Dims[:independentAxes(call)], func(n int) bool { return n > 1 })
		if axis < 0 || width(out.DType) == 0 || out.Len() == 0 { // narrower elements share bytes
			return reference.Run(call)
		}
		var failure atomic.Pointer[error]
		length := out.Dims[axis]
		part := max(1, r.grain(size, referenceGrain, 8*referenceGrain)/(size/length))
		err := r.team.For(ceilDiv(length, part), workers.Func(func(task int, _ *workers.Worker) {
			cut := func(views []abi.View) []abi.View { return partsOf(views, axis, task*part, min(part, length-task*part)) }
			if err := reference.Run(&abi.Call{Node: call.Node, Inputs: cut(call.Inputs), Outputs: cut(call.Outputs)}); err != nil {
				failure.CompareAndSwap(nil, &err)
			}
		}))
		if failed := failure.Load(); failed != nil {
			return *failed
		}
		return err
	})
}

func isOnlyPacked(v abi.View) bool { return v.Data == nil && v.Len() > 0 }

// withoutWeights runs a call that a tuned kernel turned down, and whose weights are held only
// as its packs. Such a call is wrong or has an empty input, so zeros can stand in for them.
func withoutWeights(call *abi.Call) error {
	standIn := *call
	standIn.Inputs = slices.Clone(call.Inputs)
	for i := range standIn.Inputs {
		if v := &standIn.Inputs[i]; isOnlyPacked(*v) {
			v.Data, v.Layout = make([]byte, v.DType.Size(v.Len())), abi.Dense(v.Dims...)
		}
	}
	if err := reference.Run(&standIn); err != nil || call.Inputs[0].Len() == 0 {
		return err
	}
	return errors.New("a fault in Tenon: the kernel that packed these weights cannot take this call")
}

// independentAxes counts the leading axes that all of a call's operands have, and along
// which the output at a place needs only the inputs at that place.
func independentAxes(call *abi.Call) (axes int) {
	dims := call.Outputs[0].Dims
	switch p := call.Node.Primitive.(type) {
	case abi.Unary, abi.Binary, abi.Compare, abi.Select, abi.Cast, abi.Quantize:
		axes = len(dims)
	case abi.Softmax, abi.Normalize, abi.ArgSort:
		axes = len(dims) - 1
	case abi.DFT:
		axes = len(dims) - 2
	case abi.Reduce:
		axes = p.First
	case abi.Accumulate:
		axes = p.Axis
	}
	differs := func(v abi.View) bool { return len(v.Dims) != len(dims) || !slices.Equal(v.Dims[:axes], dims[:axes]) }
	if axes < 0 || axes > len(dims) || slices.ContainsFunc(call.Inputs, differs) {
		return 0
	}
	return axes
}

func partsOf(views []abi.View, axis, first, count int) []abi.View {
	parts := slices.Clone(views)
	for i := range parts {
		v := &parts[i]
		v.Offset, v.Dims = v.Offset+first*v.Strides[axis], slices.Clone(v.Dims)
		v.Dims[axis] = count
	}
	return parts
}
