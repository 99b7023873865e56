package onnx_test

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"reflect"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
)

var (
	matrix   = &onnx.Type{DType: abi.Float32, Ranked: true, Shape: []onnx.Dim{{Size: -1, Name: "batch"}, {Size: -1}, {Size: 0}}}
	sequence = &onnx.Type{Kind: onnx.SequenceKind, Elem: &onnx.Type{Kind: onnx.MapKind, DType: abi.String, Elem: matrix}}
	optional = &onnx.Type{Kind: onnx.OptionalKind, Elem: &onnx.Type{DType: 14}}
)

// everything uses each field of each struct.
func everything() *onnx.Model {
	body := &onnx.Graph{Name: "body", Nodes: []*onnx.Node{node("inner", "x")}, Outputs: values("inner")}
	n := &onnx.Node{Name: "n", Domain: "local", Op: "F", Overload: "o", Inputs: []string{"x", "", "w"}, Outputs: []string{"", "y", ""}}
	for _, value := range []any{
		float32(1.5), int64(-3), "text", ramp("t", 2), body, matrix, []float32{1, 2}, []int64{-1, 1 << 40},
		[]int64{}, []string{"a", ""}, []*onnx.Tensor{ramp("u", 1)}, []*onnx.Graph{body}, []*onnx.Type{sequence},
	} {
		withAttribute(n, value)
	}
	inner := node("out", "in")
	inner.Attributes = []*onnx.Attribute{{Name: "alpha", Ref: "scale"}}
	return &onnx.Model{
		Opsets: map[string]int{"": 21, "local": 1},
		Graph: &onnx.Graph{
			Name: "main", Nodes: []*onnx.Node{n},
			Inputs:       []onnx.ValueInfo{{Name: "x", Type: matrix}, {Name: "w"}, {Name: "o", Type: optional}},
			Outputs:      []onnx.ValueInfo{{Name: "y", Type: sequence}},
			Initializers: []*onnx.Tensor{ramp("w", 3), {Name: "s", DType: abi.String, Strings: []string{"é"}}},
		},
		Functions: []*onnx.Function{{
			Domain: "local", Name: "F", Overload: "o", Inputs: []string{"in"}, Outputs: []string{"out"},
			Defaults: []*onnx.Attribute{{Name: "scale", Value: float32(2)}}, Opsets: map[string]int{"": 20}, Nodes: []*onnx.Node{inner},
		}},
	}
}

func TestRoundTrip(t *testing.T) {
	if got, want := mustOpen(t, onnxtest.Encode(everything())).Model, everything(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTypeString(t *testing.T) {
	for typ, want := range map[*onnx.Type]string{
		sequence: "sequence<map<string, float32[batch, ?, 0]>>", optional: "optional<complex64[...]>",
		{DType: abi.Int64, Ranked: true}: "int64[]", nil: "unknown",
	} {
		if got := typ.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOtherWritersSpellings(t *testing.T) {
	n := message{}.Text(4, "Op").Text(7, "ai.onnx").
		Bytes(5, message{}.Text(1, "zero left out").Int(20, 2)).
		Bytes(5, message{}.Text(1, "no declared type").Float(2, 0.5)).
		Bytes(5, message{}.Text(1, "packed").Bytes(8, []byte{1, 0x80, 1}).Int(8, 3).Int(20, 7))
	f := mustOpen(t, message{}.Text(99, "unknown").Bytes(8, message{}.Text(1, "ai.onnx").Int(2, 13)).Bytes(7, message{}.Bytes(1, n)))
	if f.Opsets[""] != 13 || f.Graph.Nodes[0].Domain != "" {
		t.Errorf("got opsets %v and domain %q", f.Opsets, f.Graph.Nodes[0].Domain)
	}
	for i, want := range []any{int64(0), float32(0.5), []int64{1, 128, 3}} {
		if a := f.Graph.Nodes[0].Attributes[i]; !reflect.DeepEqual(a.Value, want) {
			t.Errorf("%s: got %#v, want %#v", a.Name, a.Value, want)
		}
	}
}

// wrapFS changes the files of a file system.
type wrapFS struct {
	fstest.MapFS
	wrap func(fs.File) fs.File
}

func (w wrapFS) Open(name string) (fs.File, error) {
	f, err := w.MapFS.Open(name)
	return w.wrap(f), err
}

type countedFile struct {
	fs.File
	read *int
}

func (c countedFile) ReadAt(p []byte, at int64) (int, error) {
	*c.read += len(p)
	return c.File.(io.ReaderAt).ReadAt(p, at)
}

func TestWeightsAreNotRead(t *testing.T) {
	w := ramp("raw", 1<<18)
	packed := message{}.Int(1, 1<<18).Int(2, 1).Bytes(4, w.Data).Text(8, "packed")
	files := fstest.MapFS{"m.onnx": {Data: withGraph(message{}.Bytes(5, onnxtest.EncodeTensor(w)).Bytes(5, packed))}}
	var read int
	for _, wrap := range []func(fs.File) fs.File{
		func(f fs.File) fs.File { return struct{ fs.File }{f} }, // Without ReadAt.
		func(f fs.File) fs.File { return countedFile{f, &read} },
	} {
		f, err := onnx.Open(wrapFS{files, wrap}, "m.onnx")
		must(t, err)
		if read > len(w.Data)/8 {
			t.Errorf("Open read %d bytes", read)
		}
		wantExtent(t, f, f.Graph.Initializers[0], w.Data)
		wantExtent(t, f, f.Graph.Initializers[1], w.Data)
	}
}

func TestOtherFilesAreCalledWhatTheyAre(t *testing.T) {
	for content, want := range map[string]string{
		"": "an empty file",
		"version https://git-lfs.github.com/spec/v1\noid sha256:0\n": "a Git LFS pointer",
		"\n<!DOCTYPE html>\n<title>Sign in":                          "an HTML page",
		"PK\x03\x04\x00\x00archive/data.pkl":                         "a zip archive, such as a PyTorch checkpoint",
		"\x80\x02\x8a\nl\xfc\x9cF":                                   "a Python pickle",
		"\x08\x00\x00\x00\x00\x00\x00\x00{\"a\":{}}":                 "a safetensors file",
		"GGUF\x03\x00\x00\x00":                                       "a GGUF file",
		"Entry not found\n":                                          `text that starts "Entry not found"`,
	} {
		_, err := open([]byte(content))
		wantError(t, err, "m.onnx: expected an ONNX model, got "+want)
	}

	folder := t.TempDir()
	_, err := onnx.OpenPath(folder)
	wantError(t, err, folder, "a folder")
	missing := filepath.Join(folder, "missing.onnx")
	_, err = onnx.OpenPath(missing)
	wantError(t, err, missing+": expected an ONNX model")
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v is not fs.ErrNotExist", err)
	}
}

func TestEveryTruncationIsCalledThat(t *testing.T) {
	data := withInitializers(ramp("w", 40))
	for n := 1; n < len(data); n++ {
		_, err := open(data[:n])
		wantError(t, err, "m.onnx", "truncated")
	}
}

func TestNestingIsBounded(t *testing.T) {
	g := &onnx.Graph{}
	for range 100 {
		g = &onnx.Graph{Nodes: []*onnx.Node{withAttribute(node("y"), g)}}
	}
	_, err := open(onnxtest.Encode(model(g)))
	wantError(t, err, "nested more than")
}
