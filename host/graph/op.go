package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// Attributes are an operator's settings. Each is an int, a float64, a bool, a string,
// a tensor.DType, a *tensor.Tensor, or a slice of int, float64 or string. Where ONNX
// wants a float, write one: 2.0 and not 2.
type Attributes map[string]any

// Op applies any operator that Tenon supports, and returns its first output. One of
// another domain is named as in "com.microsoft::Gelu".
func (g *Graph) Op(name string, attributes Attributes, inputs ...Value) Value {
	return g.Ops(name, 1, attributes, inputs...)[0]
}

// Ops is like Op for an operator with the given number of outputs.
func (g *Graph) Ops(name string, outputs int, attributes Attributes, inputs ...Value) []Value {
	values := make([]Value, max(outputs, 1))
	g.edit(func(model *onnx.Graph, newName func() string) error {
		node := &onnx.Node{Op: name}
		if domain, op, ok := strings.Cut(name, "::"); ok {
			node.Domain, node.Op = domain, op
		}
		for i := range values {
			values[i] = Value{g, newName()}
			node.Outputs = append(node.Outputs, values[i].name)
		}
		for i, in := range inputs {
			if in.graph != g && in != (Value{}) {
				return fmt.Errorf("input %d of %s is a value of another graph", i, name)
			}
			node.Inputs = append(node.Inputs, in.name)
		}
		for key, given := range attributes {
			v, err := attributeValue(given)
			if err != nil {
				return fmt.Errorf("attribute %s of %s: %w", key, name, err)
			}
			node.Attributes = append(node.Attributes, &onnx.Attribute{Name: key, Value: v})
		}
		model.Nodes = append(model.Nodes, node)
		return nil
	})
	return values
}

func attributeValue(given any) (any, error) {
	switch v := given.(type) {
	case int64, float32, string:
		return v, nil
	case int:
		return int64(v), nil
	case tensor.DType:
		return int64(v), nil
	case bool:
		return map[bool]int64{true: 1}[v], nil
	case float64:
		return float32(v), nil
	case []int:
		return lists.Convert[int64](v), nil
	case []int64:
		return slices.Clone(v), nil
	case []float64:
		return lists.Convert[float32](v), nil
	case []float32:
		return slices.Clone(v), nil
	case []string:
		return slices.Clone(v), nil
	case *tensor.Tensor:
		return copyOf(v)
	}
	return nil, fmt.Errorf("no attribute is a %T", given)
}
