package batch

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// StandIn describes inputs that are made up, where there is no request yet.
type StandIn struct {
	// Shape gives the sizes of an input.
	Shape func(host.Port) []int
	// Text is every element of an input of strings. Numbers are 0.
	Text string
}

// Guess returns the declared shape of an input, with rows for a free first axis and
// size for the others.
func Guess(port host.Port, rows, size int) []int {
	shape := slices.Clone(port.Shape)
	for axis := range shape {
		if shape[axis] < 0 && axis == 0 {
			shape[axis] = rows
		} else if shape[axis] < 0 {
			shape[axis] = size
		}
	}
	return shape
}

// Inputs makes every input that is not optional.
func (s StandIn) Inputs(ports []host.Port) (tensor.Map, error) {
	inputs := tensor.Map{}
	for _, port := range ports {
		if port.Optional {
			continue
		}
		t, err := s.input(port)
		if err != nil {
			inputs.Release()
			return nil, fmt.Errorf("making up the input %q: %w", port.Name, err)
		}
		inputs[port.Name] = t
	}
	return inputs, nil
}

func (s StandIn) input(port host.Port) (*tensor.Tensor, error) {
	shape := s.Shape(port)
	elements, err := abi.Count(shape)
	if err != nil {
		return nil, err
	}
	if port.DType == tensor.String {
		return tensor.From(slices.Repeat([]string{s.Text}, elements), shape...)
	}
	return tensor.Zeros(port.DType, shape...)
}
