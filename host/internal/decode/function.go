package decode

import (
	"context"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/run/exec"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Function is a stage that the scheduler runs again and again, outside any one request's run.
// Package host fills it in as it links the stage.
type Function struct {
	Linked          *lower.Function
	Inputs, Outputs []lower.Port
	Compiled        *exec.Function
}

// Tensors are a function's inputs by name. It ignores those that it does not take.
type Tensors map[string]*value.Tensor

// Arguments returns the inputs in the function's order.
func (f *Function) Arguments(inputs Tensors) []value.Value {
	args := make([]value.Value, len(f.Inputs))
	for i, port := range f.Inputs {
		if t := inputs[port.Name]; t != nil {
			args[i] = t
		}
	}
	return args
}

// Call runs the function. The caller releases the results.
func (f *Function) Call(ctx context.Context, priority abi.Priority, inputs Tensors) ([]value.Value, error) {
	return f.Compiled.Run(ctx, f.Arguments(inputs), exec.Options{Priority: priority})
}

// Release frees the tensors.
func (t Tensors) Release() {
	for _, tensor := range t {
		tensor.Release()
	}
}

func (t Tensors) clone() Tensors {
	clones := make(Tensors, len(t))
	for name, tensor := range t {
		clones[name] = tensor.Clone()
	}
	return clones
}

// SetInts adds a tensor of int64, which is a vector unless dims are given. Like lowering, it stops with a panic.
func (t Tensors) SetInts(name string, elements []int, dims ...int) {
	if dims == nil {
		dims = []int{len(elements)}
	}
	t[name] = must(value.New(abi.Int64, dims))
	wide := abi.Elements[int64](t[name].Bytes())
	for i, x := range elements {
		wide[i] = int64(x)
	}
}
