package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

// result is what a user sees of a command.
type result struct {
	t              *testing.T
	args           []string
	status         int
	stdout, stderr string
}

func tenon(t *testing.T, args ...string) result {
	var stdout, stderr strings.Builder
	status := Main(t.Context(), args, &stdout, &stderr)
	return result{t, args, status, stdout.String(), stderr.String()}
}

// prints expects success, with every part on stdout.
func (r result) prints(parts ...string) result {
	r.t.Helper()
	return r.expect(exitSuccess, r.stdout, parts)
}

// fails expects the status, with every part on stderr.
func (r result) fails(status int, parts ...string) result {
	r.t.Helper()
	return r.expect(status, r.stderr, parts)
}

func (r result) expect(status int, text string, parts []string) result {
	r.t.Helper()
	ok := r.status == status
	for _, part := range parts {
		ok = ok && strings.Contains(text, part)
	}
	if !ok {
		r.t.Errorf("tenon %q: want status %d and %q, got %d\nstdout: %s\nstderr: %s", r.args, status, parts, r.status, r.stdout, r.stderr)
	}
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func write[T ~string | ~[]byte](t *testing.T, path string, content T) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// save writes an npy of a tensor, or an npz of a map.
func save(t *testing.T, path string, content any) {
	t.Helper()
	var file bytes.Buffer
	var err error
	if arrays, ok := content.(tensor.Map); ok {
		err = wire.WriteNPZ(&file, arrays)
	} else {
		err = wire.WriteNPY(&file, content.(*tensor.Tensor))
	}
	if err != nil {
		t.Fatal(err)
	}
	write(t, path, file.Bytes())
}

func vector[T tensor.Element](elements ...T) *tensor.Tensor {
	return must(tensor.From(elements, len(elements)))
}

func floatsProto(elements ...float32) []byte {
	return onnxtest.EncodeTensor(&onnx.Tensor{DType: abi.Float32, Dims: []int{len(elements)}, Data: abi.Bytes(elements)})
}

// typeOf declares a tensor whose sizes are all free.
func typeOf(dtype abi.DType, rank int) *onnx.Type {
	t := &onnx.Type{DType: dtype, Ranked: true}
	for range rank {
		t.Shape = append(t.Shape, onnx.Dim{Size: -1})
	}
	return t
}

// oneNode encodes a model whose inputs, and whose output y, are all of one type.
func oneNode(op string, t *onnx.Type, inputs ...string) []byte {
	g := &onnx.Graph{
		Nodes:   []*onnx.Node{{Op: op, Inputs: inputs, Outputs: []string{"y"}}},
		Outputs: []onnx.ValueInfo{{Name: "y", Type: t}},
	}
	for _, name := range inputs {
		g.Inputs = append(g.Inputs, onnx.ValueInfo{Name: name, Type: t})
	}
	return onnxtest.Encode(&onnx.Model{Opsets: map[string]int{"": 21}, Graph: g})
}

// inWorkshop moves to a folder with add.onnx, and for some dtypes DTYPE.onnx, which
// returns its vector x.
func inWorkshop(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "add.onnx", oneNode("Add", typeOf(abi.Float32, 1), "a", "b"))
	write(t, "matrix.onnx", oneNode("Identity", typeOf(abi.Float32, 2), "x"))
	for _, dtype := range []abi.DType{abi.Float32, abi.Int64, abi.Uint64, abi.Int8, abi.Bool, abi.String, abi.BFloat16} {
		write(t, dtype.String()+".onnx", oneNode("Identity", typeOf(dtype, 1), "x"))
	}
}

var shippedConfig = must(filepath.Abs("../../config.toml"))
