package cli

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
)

// serveHub offers model.onnx, which adds 10 and 20 from its external data, and a few other files.
func serveHub(t *testing.T) *httptest.Server {
	floats := typeOf(abi.Float32, 1)
	files := map[string][]byte{
		"model.onnx": onnxtest.Encode(&onnx.Model{Opsets: map[string]int{"": 21}, Graph: &onnx.Graph{
			Nodes:        []*onnx.Node{{Op: "Add", Inputs: []string{"x", "w"}, Outputs: []string{"y"}}},
			Inputs:       []onnx.ValueInfo{{Name: "x", Type: floats}},
			Outputs:      []onnx.ValueInfo{{Name: "y", Type: floats}},
			Initializers: []*onnx.Tensor{{Name: "w", DType: abi.Float32, Dims: []int{2}, Extent: &onnx.Extent{Location: "model.onnx_data", Size: 8}}},
		}}),
		"model.onnx_data": abi.Bytes([]float32{10, 20}),
		"odd.onnx":        oneNode("Odd", floats, "x"),
		"words.txt":       []byte("words"),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, ok := files[path.Base(r.URL.Path)]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}))
	t.Cleanup(server.Close)
	t.Chdir(t.TempDir())
	for name, value := range map[string]string{
		"HF_ENDPOINT": server.URL, "HF_HOME": t.TempDir(), "HF_HUB_CACHE": must(filepath.Abs("hub")), "HF_TOKEN": "", "HF_HUB_OFFLINE": "",
	} {
		t.Setenv(name, value)
	}
	return server
}

func TestFetchedModelRunsOffline(t *testing.T) {
	server := serveHub(t)
	tenon(t, "fetch").fails(exitUsage, "expected a TARGET")
	tenon(t, "fetch", "hf://org/repo/none.onnx", "hf://org/repo/odd.onnx", "hf://org/repo/onnx/model.onnx").
		fails(exitFailure, "none.onnx", "odd.onnx", "Odd")
	server.Close()
	t.Setenv("HF_HUB_OFFLINE", "1")
	tenon(t, "run", "hf://org/repo/onnx/model.onnx", "-i", "x=[1, 2]").prints("11 22")

	// The snapshot's files are links to blobs that are named by their checksums.
	snapshot := filepath.Join("hub", "models--org--repo", "snapshots", strings.Repeat("a", 40), "onnx", "model.onnx")
	tenon(t, "run", snapshot, "-i", "x=[1, 2]").prints("11 22")
}

func TestFetchedOpNeedsNoCompiler(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip(err)
	}
	server := serveHub(t)
	t.Setenv("GOPROXY", "off")
	t.Setenv("TENON_CACHE_DIR", t.TempDir())
	tenon(t, "op", "new", "double", "--lang", "go").prints()
	source := string(must(os.ReadFile("double/main.go")))
	write(t, "double/main.go", strings.Replace(source, "output y", "attribute needed int\nattribute mode string = \"a b\"\noutput y", 1))
	write(t, "config.toml", `
		ops.double = { source = "double", files.words = "hf://org/repo/words.txt" }
		models.add = { path = "hf://org/repo/model.onnx", device = "elsewhere" }
		devices.elsewhere.plugin = "not-installed"
		plans.both.jobs = [{ op = "double", attrs.needed = 1, out.y = "z" }, { model = "add", in.x = "z" }]`)
	tenon(t, "fetch").prints("ready add\nready double\nready both\n")
	server.Close()
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("PATH", t.TempDir())
	tenon(t, "run", "both", "--device", "cpu", "-i", "x=[1, 2]").prints("12 24")
	tenon(t, "inspect", "double").prints("attributes of double\n  needed  int\n  mode    string = \"a b\"\n")
	tenon(t, "run", "double", "-i", "x=[1]").fails(exitFailure, `needs the int attribute "needed"`)
}
