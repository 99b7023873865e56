// Package onnxtest writes ONNX files for tests. It checks nothing, so it writes
// invalid models as readily as valid ones.
package onnxtest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

const irVersion = 10

// Encode returns the file that holds m.
func Encode(m *onnx.Model) []byte {
	out := Message{}.Int(1, irVersion)
	if m.Graph != nil {
		out = out.Bytes(7, graph(m.Graph))
	}
	out = opsets(out, 8, m.Opsets)
	return repeated(out, 25, m.Functions, function)
}

// EncodeTensor returns t as a TensorProto. An Extent with a Location becomes a
// reference to external data, whose file is the caller's to write.
func EncodeTensor(t *onnx.Tensor) []byte {
	var out Message
	for _, dim := range t.Dims {
		out = out.Int(1, int64(dim))
	}
	out = out.Int(2, int64(t.DType)).Text(6, t.Strings...).Text(8, t.Name)
	if t.Data != nil {
		out = out.Bytes(9, t.Data)
	}
	if e := t.Extent; e != nil {
		out = out.Bytes(13, pair("location", e.Location)).
			Bytes(13, pair("offset", strconv.FormatInt(e.Offset, 10))).
			Bytes(13, pair("length", strconv.FormatInt(e.Size, 10))).
			Int(14, 1)
	}
	return out
}

func pair(key, value string) []byte { return Message{}.Text(1, key).Text(2, value) }

func opsets(out Message, number protowire.Number, versions map[string]int) Message {
	for _, domain := range slices.Sorted(maps.Keys(versions)) {
		out = out.Bytes(number, Message{}.Text(1, domain).Int(2, int64(versions[domain])))
	}
	return out
}

func graph(g *onnx.Graph) []byte {
	out := repeated(nil, 1, g.Nodes, node).Text(2, g.Name)
	out = repeated(out, 5, g.Initializers, EncodeTensor)
	out = repeated(out, 11, g.Inputs, valueInfo)
	return repeated(out, 12, g.Outputs, valueInfo)
}

func function(f *onnx.Function) []byte {
	out := Message{}.Text(1, f.Name).Text(4, f.Inputs...).Text(5, f.Outputs...)
	out = opsets(repeated(out, 7, f.Nodes, node), 9, f.Opsets).Text(10, f.Domain)
	return repeated(out, 11, f.Defaults, attribute).Text(13, f.Overload)
}

func node(n *onnx.Node) []byte {
	out := Message{}.Text(1, n.Inputs...).Text(2, n.Outputs...).Text(3, n.Name).Text(4, n.Op)
	return repeated(out, 5, n.Attributes, attribute).Text(7, n.Domain).Text(8, n.Overload)
}

func attribute(a *onnx.Attribute) []byte {
	const declared = 20
	out := Message{}.Text(1, a.Name)
	switch value := a.Value.(type) {
	case nil:
		return out.Text(21, a.Ref)
	case float32:
		return out.Float(2, value).Int(declared, 1)
	case int64:
		return out.Int(3, value).Int(declared, 2)
	case string:
		return out.Text(4, value).Int(declared, 3)
	case *onnx.Tensor:
		return out.Bytes(5, EncodeTensor(value)).Int(declared, 4)
	case *onnx.Graph:
		return out.Bytes(6, graph(value)).Int(declared, 5)
	case []float32:
		for _, element := range value {
			out = out.Float(7, element)
		}
		return out.Int(declared, 6)
	case []int64:
		for _, element := range value {
			out = out.Int(8, element)
		}
		return out.Int(declared, 7)
	case []string:
		return out.Text(9, value...).Int(declared, 8)
	case []*onnx.Tensor:
		return repeated(out, 10, value, EncodeTensor).Int(declared, 9)
	case []*onnx.Graph:
		return repeated(out, 11, value, graph).Int(declared, 10)
	case *onnx.Type:
		return out.Bytes(14, valueType(value)).Int(declared, 13)
	case []*onnx.Type:
		return repeated(out, 15, value, valueType).Int(declared, 14)
	}
	panic(fmt.Sprintf("attribute %q cannot hold a %T", a.Name, a.Value))
}

func valueInfo(v onnx.ValueInfo) []byte {
	return Message{}.Text(1, v.Name).Bytes(2, valueType(v.Type))
}

func valueType(t *onnx.Type) []byte {
	if t == nil {
		return nil
	}
	switch t.Kind {
	case onnx.SequenceKind:
		return Message{}.Bytes(4, Message{}.Bytes(1, valueType(t.Elem)))
	case onnx.MapKind:
		return Message{}.Bytes(5, Message{}.Int(1, int64(t.DType)).Bytes(2, valueType(t.Elem)))
	case onnx.OptionalKind:
		return Message{}.Bytes(9, Message{}.Bytes(1, valueType(t.Elem)))
	}
	tensor := Message{}.Int(1, int64(t.DType))
	if t.Ranked {
		tensor = tensor.Bytes(2, repeated(nil, 1, t.Shape, dim))
	}
	return Message{}.Bytes(1, tensor)
}

func dim(d onnx.Dim) []byte {
	switch {
	case d.Name != "":
		return Message{}.Text(2, d.Name)
	case d.Size >= 0:
		return Message{}.Int(1, int64(d.Size))
	}
	return nil
}
