package host

import (
	"context"
	"errors"

	"github.com/tenon-runtime/tenon/host/internal/compile"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// This file compiles a model as it loads, for sizes that are guesses.

// compileEarly compiles the model for inputs of its declared types, so that its
// faults show now and the first run is quick. The sizes are guesses: if the model
// cannot take them, compiling waits for real ones.
func (m *Model) compileEarly(ctx context.Context) error {
	args, ok := typicalArguments(m.inputs)
	if !ok {
		return nil
	}
	args, err := m.pinVariables(ctx, args)
	defer value.Release(args...)
	if err != nil {
		return err
	}
	return unlessGuessedWrong(m.function.Prepare(ctx, args))
}

// packEarly has a device pack the weights of a network that follows a step of the host, which
// compileEarly does not reach. Otherwise they would all be held as stored until the first run.
func (m *Model) packEarly(ctx context.Context, network *lower.Linker) error {
	source, _, err := network.Link(nil)
	args, ok := typicalArguments(network.Inputs)
	if err != nil || !ok {
		return err
	}
	f := m.host.engine.NewFunction(source, m.weights)
	defer f.Close()
	return unlessGuessedWrong(f.Prepare(ctx, args))
}

// typicalArguments returns tensors with no elements, if the ports' types say enough.
func typicalArguments(ports []lower.Port) (args []value.Value, ok bool) {
	args = make([]value.Value, len(ports))
	for i, port := range ports {
		if port.Type != nil && port.Type.Kind == onnx.OptionalKind {
			continue // left out, as it usually is
		}
		if port.Type == nil || port.Type.Kind != onnx.TensorKind || !port.Type.Ranked || port.Type.DType == 0 {
			return nil, false
		}
		args[i] = &value.Tensor{DType: port.Type.DType, Dims: typicalDims(port.Type.Shape)}
	}
	return args, true
}

// unlessGuessedWrong drops an error of compiling that real sizes might not give.
func unlessGuessedWrong(err error) error {
	var lowering compile.LoweringError
	var wiring *lower.WiringError
	switch {
	case !errors.As(err, &lowering):
		return err
	case errors.Is(err, ErrUnsupported) || errors.As(err, &wiring):
		return lowering.Unwrap()
	}
	return nil
}

// typicalDims guesses sizes for the planner to search with. None is 1, which would
// let a pass take a batch for a broadcast.
func typicalDims(shape []onnx.Dim) []int {
	const batch, length, imageSide = 2, 128, 224
	dims := make([]int, len(shape))
	for axis, d := range shape {
		switch {
		case d.Size >= 0:
			dims[axis] = d.Size
		case axis == 0:
			dims[axis] = batch
		case axis >= 2 && len(shape) == 4:
			dims[axis] = imageSide
		default:
			dims[axis] = length
		}
	}
	return dims
}
