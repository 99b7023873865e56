package onnx_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
)

func external(name, location string, offset int64, n int) *onnx.Tensor {
	extent := &onnx.Extent{Location: location, Offset: offset, Size: 4 * int64(n)}
	return &onnx.Tensor{Name: name, DType: abi.Float32, Dims: []int{n}, Extent: extent}
}

func TestExternalData(t *testing.T) {
	data := ramp("", 3000).Data
	noLength := external("no length", `sub\b`, 0, 3000)
	noLength.Extent.Size = 0
	file := onnxtest.Encode(model(&onnx.Graph{
		Initializers: []*onnx.Tensor{external("large", "./a", 4, 2000), external("small", "a", 8, 2), noLength},
		Nodes:        []*onnx.Node{withAttribute(node("y"), external("nested", "c", 0, 3000))},
	}))
	f, err := onnx.Open(fstest.MapFS{"in/m.onnx": {Data: file}, "in/a": {Data: data}, "in/sub/b": {Data: data}, "in/c": {Data: data}}, "in/m.onnx")
	must(t, err)
	wantExtent(t, f, f.Graph.Initializers[0], data[4:8004])
	wantExtent(t, f, f.Graph.Initializers[2], data)
	small, nested := f.Graph.Initializers[1], f.Graph.Nodes[0].Attributes[0].Value.(*onnx.Tensor)
	if small.Extent != nil || nested.Extent != nil || !bytes.Equal(small.Data, data[8:16]) || !bytes.Equal(nested.Data, data) {
		t.Errorf("got %v, and %d nested bytes", small, len(nested.Data))
	}

	alone := filepath.Join(t.TempDir(), "m.onnx")
	must(t, os.WriteFile(alone, file, 0o666))
	if got, err := onnx.ExternalLocations(alone); err != nil || !slices.Equal(got, []string{"a", "c", "sub/b"}) {
		t.Errorf("got locations %q, %v", got, err)
	}
	if _, err := onnx.OpenPath(alone); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("without its data: got %v", err)
	}
}

func TestBadExternalData(t *testing.T) {
	wrongLength := external("w", "data", 0, 2)
	wrongLength.Extent.Size = 4
	const outside = "not a relative path inside the model's folder"
	for tensor, want := range map[*onnx.Tensor]string{
		external("w", "../data", 0, 2):      outside,
		external("w", "a/../../data", 0, 2): outside,
		external("w", `..\data`, 0, 2):      outside,
		external("w", "/data", 0, 2):        outside,
		external("w", `C:\data`, 0, 2):      outside,
		external("w", "", 0, 2):             "has no location",
		external("w", "missing", 0, 2):      "in/missing: expected external data",
		external("w", "data", -4, 2):        `offset of its external data is "-4"`,
		external("w", "data", 1<<63-1, 2):   "in/data is truncated",
		external("w", "data", 0, 1<<40):     "in/data is truncated: expected 4398046511104 bytes at offset 0, but it has 8",
		external("w", "pointer", 0, 2000):   "in/pointer: expected 8000 bytes at offset 0, got a Git LFS pointer",
		wrongLength:                         "needs 8 bytes, got 4",
	} {
		_, err := onnx.Open(fstest.MapFS{
			"in/m.onnx": {Data: withInitializers(tensor)}, "in/data": {Data: make([]byte, 8)}, "data": {Data: make([]byte, 8)},
			"in/pointer": {Data: []byte("version https://git-lfs.github.com/spec/v1\n")},
		}, "in/m.onnx")
		wantError(t, err, "in/m.onnx", `tensor "w"`, want)
	}
}

func TestDataLiesBesideTheLink(t *testing.T) {
	blobs, snapshot, data := t.TempDir(), t.TempDir(), ramp("", 2000).Data
	for name, content := range map[string][]byte{"m.onnx": withInitializers(external("w", "data", 0, 2000)), "data": data} {
		blob := filepath.Join(blobs, "blob-"+name)
		must(t, os.WriteFile(blob, content, 0o666))
		if err := os.Symlink(blob, filepath.Join(snapshot, name)); err != nil {
			t.Skip("no symbolic links here:", err)
		}
	}
	f, err := onnx.OpenPath(filepath.Join(snapshot, "m.onnx"))
	must(t, err)
	wantExtent(t, f, f.Graph.Initializers[0], data)
	must(t, f.Close())
}

func TestFileThatShrinksWhileOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.onnx")
	must(t, os.WriteFile(path, withInitializers(ramp("w", 2000)), 0o666))
	f, err := onnx.OpenPath(path)
	must(t, err)
	defer f.Close()
	must(t, os.Truncate(path, 1000))
	r, err := f.Open(f.Graph.Initializers[0].Extent)
	must(t, err)
	_, err = io.ReadAll(r)
	wantError(t, err, path, "truncated")
}
