package onnx_test

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
)

type message = onnxtest.Message

func model(g *onnx.Graph) *onnx.Model {
	return &onnx.Model{Opsets: map[string]int{"": 21}, Graph: g}
}

func withInitializers(tensors ...*onnx.Tensor) []byte {
	return onnxtest.Encode(model(&onnx.Graph{Initializers: tensors}))
}

// withGraph wraps an encoded graph in a model.
func withGraph(graph message) []byte {
	return message{}.Bytes(7, graph).Bytes(8, message{}.Int(2, 21))
}

// node makes a node named after its output.
func node(output string, inputs ...string) *onnx.Node {
	return &onnx.Node{Name: output, Op: "Op", Inputs: inputs, Outputs: []string{output}}
}

func withAttribute(n *onnx.Node, value any) *onnx.Node {
	n.Attributes = append(n.Attributes, &onnx.Attribute{Name: "a", Value: value})
	return n
}

func values(names ...string) (infos []onnx.ValueInfo) {
	for _, name := range names {
		infos = append(infos, onnx.ValueInfo{Name: name})
	}
	return infos
}

// ramp makes a float32 tensor of n distinct elements.
func ramp(name string, n int) *onnx.Tensor {
	elements := make([]float32, n)
	for i := range elements {
		elements[i] = float32(i + 1)
	}
	return &onnx.Tensor{Name: name, DType: abi.Float32, Dims: []int{n}, Data: abi.Bytes(elements)}
}

func open(data []byte) (*onnx.File, error) {
	return onnx.Open(fstest.MapFS{"m.onnx": {Data: data}}, "m.onnx")
}

func mustOpen(t *testing.T, data []byte) *onnx.File {
	t.Helper()
	f, err := open(data)
	must(t, err)
	return f
}

func wantExtent(t *testing.T, f *onnx.File, tensor *onnx.Tensor, want []byte) {
	t.Helper()
	if tensor.Extent == nil || tensor.Data != nil {
		t.Fatalf("%s was read into memory", tensor.Name)
	}
	r, err := f.Open(tensor.Extent)
	must(t, err)
	if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s: got %d bytes %.8x, %v; want %d bytes %.8x", tensor.Name, len(got), got, err, len(want), want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want %q", err, part)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
