package host

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// Port is an input or an output, as its model declares it.
type Port struct {
	Name string
	// Type is for people, as in "int64[batch, sequence]".
	Type string
	// DType is 0 unless the value is a tensor.
	DType tensor.DType
	// Shape has -1 for a size that is free. It is nil if the rank is not declared.
	Shape []int
	// Optional is set for a value that may be left out.
	Optional bool
}

func describePorts(ports []lower.Port) []Port {
	described := make([]Port, len(ports))
	for i, port := range ports {
		t := port.Type
		p := Port{Name: port.Name, Type: t.String(), Optional: t != nil && t.Kind == onnx.OptionalKind}
		if p.Optional {
			t = t.Elem
		}
		if t != nil && t.Kind == onnx.TensorKind {
			p.DType = t.DType
			if t.Ranked {
				p.Shape = []int{}
			}
			for _, d := range t.Shape {
				p.Shape = append(p.Shape, d.Size)
			}
		}
		described[i] = p
	}
	return described
}

func namesOf(ports []lower.Port) []string {
	return lists.Map(ports, func(port lower.Port) string { return port.Name })
}

// checkArguments compares each argument with what its input declares.
func checkArguments(ports []lower.Port, args []value.Value) error {
	for i, port := range ports {
		if !conforms(args[i], port.Type) {
			return fmt.Errorf("%w: expected %q to be %v, got %s", ErrBadInput, port.Name, port.Type, value.Kind(args[i]))
		}
	}
	return nil
}

func conforms(v value.Value, t *onnx.Type) bool {
	if t == nil {
		return true
	}
	if t.Kind == onnx.OptionalKind {
		return v == nil || conforms(v, t.Elem)
	}
	switch v := v.(type) {
	case *value.Tensor:
		return t.Kind == onnx.TensorKind && (t.DType == 0 || t.DType == v.DType) && (!t.Ranked ||
			slices.EqualFunc(t.Shape, v.Dims, func(d onnx.Dim, size int) bool { return d.Size < 0 || d.Size == size }))
	case value.Sequence:
		return t.Kind == onnx.SequenceKind && !slices.ContainsFunc(v, func(item value.Value) bool { return !conforms(item, unshaped(t.Elem)) })
	case value.Dict:
		return t.Kind == onnx.MapKind && v.Keys.(*value.Tensor).DType == t.DType && conforms(v.Values, unshaped(t.Elem))
	}
	return false
}

// unshaped drops the shape from the type of a container's items, which exporters
// declare loosely.
func unshaped(t *onnx.Type) *onnx.Type {
	if t == nil {
		return nil
	}
	return &onnx.Type{Kind: t.Kind, DType: t.DType, Elem: t.Elem}
}
