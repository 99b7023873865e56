package onnx_test

import (
	"io"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
)

// FuzzOpen checks that whatever opens keeps the promises of the structs.
func FuzzOpen(f *testing.F) {
	f.Add(onnxtest.Encode(everything()))
	f.Add(withInitializers(external("large", "data", 4, 1100), external("small", "data", 0, 2)))
	f.Add(sparse(header(abi.Int4, 2).Int(5, 7), []int{2, 2}, []int64{0, 1, 1, 2}, 2, 3))
	f.Add(onnxtest.Encode(model(graph(values("x"), node("b", "a"), node("a", "x")))))
	externalData := &fstest.MapFile{Data: make([]byte, 5000)}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := onnx.Open(fstest.MapFS{"m.onnx": {Data: data}, "data": externalData}, "m.onnx")
		if err != nil {
			wantError(t, err, "m.onnx")
			return
		}
		defined := map[string]bool{"": true}
		for _, input := range file.Graph.Inputs {
			defined[input.Name] = true
		}
		for _, tensor := range file.Graph.Initializers {
			defined[tensor.Name] = true
			if tensor.Extent != nil {
				r, err := file.Open(tensor.Extent)
				must(t, err)
				tensor.Data, err = io.ReadAll(r)
				must(t, err)
			}
			wantWhole(t, tensor)
		}
		for _, n := range file.Graph.Nodes {
			for _, name := range append(n.Captures(), n.Inputs...) {
				if !defined[name] {
					t.Fatalf("%q is read before it is made", name)
				}
			}
			for _, name := range n.Outputs {
				defined[name] = true
			}
		}
	})
}

func FuzzParseValue(f *testing.F) {
	tensor := header(abi.Float16, 2).Int(5, 1).Int(5, 2)
	f.Add([]byte(tensor), uint8(onnx.TensorKind))
	f.Add([]byte(message{}.Bytes(3, tensor)), uint8(onnx.SequenceKind))
	f.Add([]byte(message{}.Int(2, 7).Int(3, 1).Bytes(5, message{}.Bytes(3, tensor))), uint8(onnx.MapKind))
	f.Fuzz(func(t *testing.T, data []byte, kind uint8) {
		if value, err := onnx.ParseValue(data, &onnx.Type{Kind: onnx.Kind(kind % 4)}); err == nil {
			wantWhole(t, value)
		}
	})
}

// wantWhole checks that each tensor in a value has as many elements as its shape says.
func wantWhole(t *testing.T, value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			wantWhole(t, element)
		}
	case *onnx.Map:
		wantWhole(t, append(value.Values, value.Keys))
	case *onnx.Tensor:
		count, err := abi.Count(value.Dims)
		must(t, err)
		if !value.DType.Valid() || len(value.Data) != value.DType.Size(count) || value.DType == abi.String && len(value.Strings) != count {
			t.Fatalf("%s%v has %d bytes and %d strings", value.DType, value.Dims, len(value.Data), len(value.Strings))
		}
	}
}
