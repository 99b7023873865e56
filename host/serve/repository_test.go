package serve_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/tensor"
)

var changeable = host.Config{Serve: host.ServeConfig{AllowChanges: true}}

func (f *fixture) change(verb, model string) reply {
	return f.do("POST", "/v2/repository/models/"+model+"/"+verb, "")
}

func TestFolders(t *testing.T) {
	root := t.TempDir()
	for path, by := range map[string]float32{
		"all/flat.onnx": 2, "all/plain/model.onnx": 3, "all/triton/9/model.onnx": 4, "all/triton/10/model.onnx": 5,
		"all/boxed/1/model.onnx/model.onnx": 6, "all/..data/model.onnx": 7, "one/model.onnx": 8, "versions/2/model.onnx": 9,
	} {
		write(t, filepath.Join(root, path), scalingFile(by))
	}
	write(t, filepath.Join(root, "all/triton/config.pbtxt"), `name: "triton"`)
	write(t, filepath.Join(root, "all/triton/11/partial"), "")
	mount := filepath.Join(root, "mount")
	if os.Symlink("all", mount) != nil { // Windows may not allow links
		mount = filepath.Join(root, "all")
	}
	f := start(t, changeable, "unused="+mount, "named="+filepath.Join(root, "one"), filepath.Join(root, "versions"))
	one := vectorJSON("FP32", 1, "[1]")
	for model, want := range map[string]string{"flat": "[2]", "plain": "[3]", "triton/versions/10": "[5]", "boxed": "[6]", "named": "[8]", "versions": "[9]"} {
		f.post(model, one).is(200, `"data":`+want)
	}
	if index := f.do("POST", "/v2/repository/index", "").is(200); strings.Count(index.body, "READY") != 6 {
		t.Errorf("the index is %s", index.body)
	}

	write(t, filepath.Join(root, "all/triton/12/model.onnx"), scalingFile(12))
	write(t, filepath.Join(root, "all/new.onnx"), scalingFile(13))
	f.do("POST", "/v2/repository/index", "").is(200, `{"name":"new","reason":"not loaded","state":"UNAVAILABLE","version":"1"}`)
	f.change("load", "triton").is(200)
	f.change("load", "new").is(200)
	f.post("triton", one).is(200, `"model_version":"12"`, "[12]")
	f.post("new", one).is(200, "[13]")
	f.change("load", "..%2Fone%2Fmodel.onnx").is(404, "there is no model")

	for want, target := range map[string]string{
		"has no NAME.onnx":          t.TempDir(),
		`both be served as "flat"`:  write(t, filepath.Join(root, "flat.onnx"), ""),
		`both be served as "plain"`: write(t, filepath.Join(root, "plain/op.wasm"), ""), // a built op has its folder's name
	} {
		if err := f.Load(t.Context(), target); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReloadingDropsNoRequest(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "m.onnx"), scalingFile(2))
	f := start(t, serving(host.ModelConfig{Path: path, Batch: host.BatchConfig{MaxSize: 4}}, changeable.Serve))
	one := vectorJSON("FP32", 1, "[1]")
	f.underLoad(func(x, y float32) bool { return y == 2*x || y == 4*x }, func(progress func()) {
		for i := range 10 {
			write(t, path, scalingFile([]float32{2, 4}[i%2]))
			f.change("load", "m").is(200)
			f.post("m", one).is(200, []string{"[2]", "[4]"}[i%2])
			progress()
		}
		write(t, path, "<html>")
		f.change("load", "m").is(400, "m.onnx")
		progress()
	})
	f.get("/").is(200, "The latest reload failed")
	f.change("unload", "m").is(200)
	f.post("m", one).is(404, "unloaded")
	f.get("/v2/health/ready").is(200)
	eventually(t, "the weights are freed", func() bool { return f.host.Stats().WeightBytes == 0 })
}

func TestUnloadingFinishesWhatIsQueued(t *testing.T) {
	f := start(t, serving(delayed(), changeable.Serve))
	parked := f.park()
	f.change("unload", "m").is(200)
	(<-parked).is(200, "[2]")
}

func TestChangesAreOffByDefault(t *testing.T) {
	f := start(t, serving(doubling(), host.ServeConfig{}))
	f.change("unload", "m").is(403, "allow_changes")
	f.change("load", "m").is(403, "allow_changes")
	f.do("POST", "/v2/systemsharedmemory/region/r/register", `{"key":"/r","byte_size":1}`).is(403, "shared_memory")
	f.do("POST", "/v2/systemsharedmemory/unregister", "").is(200)
	f.get("/v2/models/m/ready").is(200)
}

func TestAnUnknownRankIsDescribedAsAVector(t *testing.T) {
	anyRank := &onnx.Type{DType: tensor.Float32}
	file := onnxtest.Encode(&onnx.Model{Opsets: map[string]int{"": 21}, Graph: &onnx.Graph{
		Nodes:   []*onnx.Node{{Op: "Relu", Inputs: []string{"x"}, Outputs: []string{"y"}}},
		Inputs:  []onnx.ValueInfo{{Name: "x", Type: anyRank}},
		Outputs: []onnx.ValueInfo{{Name: "y", Type: anyRank}},
	}})
	f := start(t, host.Config{}, write(t, filepath.Join(t.TempDir(), "m.onnx"), file))
	f.get("/v2/models/m").is(200, `"name":"x","shape":[-1]`, `"name":"y","shape":[-1]`)
}

func TestAZipMapIsServedAsATable(t *testing.T) {
	f := start(t, serving(mapping(func(g *graph.Graph, x graph.Value) graph.Value {
		return g.Op("ai.onnx.ml::ZipMap", graph.Attributes{"classlabels_strings": []string{"no", "yes"}}, x)
	}, tensor.Float32, graph.Any, 2), host.ServeConfig{}))
	f.get("/v2/models/m").is(200, `{"datatype":"FP32","name":"y","shape":[-1,-1]}`)
	f.post("m", `{"inputs":[{"name":"x","datatype":"FP32","shape":[2,2],"data":[1,2,3,4]}]}`).is(200, `"shape":[2,2],"data":[1,2,3,4]`)
}
