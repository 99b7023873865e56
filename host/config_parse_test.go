package host_test

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestAParsedConfigLoadsFromAFileSystem(t *testing.T) {
	files := fstest.MapFS{"assets/m.onnx": {Data: must(os.ReadFile("../examples/digits/digits.onnx"))}}
	config := must(host.ParseConfig([]byte("\ufeff[models.reader]\r\npath = 'assets/m.onnx'")))
	m := must(openHost(t, config).Load(t.Context(), "reader", host.FromFS(files)))
	if out := runModel(t, m, tensor.Map{"image": noise(1, 1, 12, 12)}); len(out) == 0 {
		t.Error("it has no output")
	}
}

func TestAFileSystemRefusesAnOpsSource(t *testing.T) {
	config := must(host.ParseConfig([]byte("[ops.pool]\nsource = '../examples/embed/pool'")))
	_, err := openHost(t, config).Load(t.Context(), "pool", host.FromFS(fstest.MapFS{}))
	wantError(t, err, "op pool", "cannot be built from a file system", "wasm")
}

func TestParseConfigIsAsStrictAsReadConfig(t *testing.T) {
	_, err := host.ParseConfig([]byte("[models.a]\npth = 'a.onnx'"))
	wantError(t, err, "config:2", `"path"`)
	_, err = host.ParseConfig([]byte("[ops.a]"))
	wantError(t, err, "wasm or source")
}
