package sandbox

import "github.com/tenon-runtime/tenon/host/internal/format/onnx"

// Model is the op as a model of one node, whose operator has the op's name.
func (op *Op) Model(attributes map[string]any) *onnx.Model {
	s := op.Signature()
	node := &onnx.Node{Op: op.Name}
	g := &onnx.Graph{Nodes: []*onnx.Node{node}}
	for _, port := range s.Inputs {
		node.Inputs, g.Inputs = append(node.Inputs, port.Name), append(g.Inputs, onnx.ValueInfo{Name: port.Name, Type: port.Type()})
	}
	for _, port := range s.Outputs {
		node.Outputs, g.Outputs = append(node.Outputs, port.Name), append(g.Outputs, onnx.ValueInfo{Name: port.Name, Type: port.Type()})
	}
	for name, v := range attributes {
		node.Attributes = append(node.Attributes, &onnx.Attribute{Name: name, Value: v})
	}
	return &onnx.Model{Graph: g}
}
