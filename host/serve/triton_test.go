package serve_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/serve"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// files maps paths to contents.
type files map[string]string

func (all files) write(t testing.TB, root string) string {
	for path, content := range all {
		write(t, filepath.Join(root, path), content)
	}
	return root
}

func scaling(by float32) string { return string(scalingFile(by)) }

// signs is an ONNX model from x to y = x + x and z = -x.
func signs(shape ...int) string {
	declared := &onnx.Type{DType: abi.Float32, Ranked: true}
	for _, size := range shape {
		declared.Shape = append(declared.Shape, onnx.Dim{Size: size})
	}
	return string(onnxtest.Encode(&onnx.Model{Opsets: map[string]int{"": 21}, Graph: &onnx.Graph{
		Nodes: []*onnx.Node{
			{Op: "Add", Inputs: []string{"x", "x"}, Outputs: []string{"y"}}, {Op: "Neg", Inputs: []string{"x"}, Outputs: []string{"z"}},
		},
		Inputs:  []onnx.ValueInfo{{Name: "x", Type: declared}},
		Outputs: []onnx.ValueInfo{{Name: "y", Type: declared}, {Name: "z", Type: declared}},
	}}))
}

// floatsJSON is a request whose one input is x. more adds fields.
func floatsJSON(shape, data string, more ...string) string {
	return fmt.Sprintf(`{"inputs":[{"name":"x","datatype":"FP32","shape":%s,"data":%s}]%s}`, shape, data, strings.Join(more, ""))
}

// loadError returns the error of serving a folder.
func loadError(t *testing.T, folder string) string {
	h := must(host.Open(t.Context(), host.Config{}))
	defer h.Close()
	server := must(serve.New(h, host.Config{}))
	defer server.Close()
	return fmt.Sprint(server.Load(t.Context(), folder))
}

func TestEveryVersionOfThePolicyIsServed(t *testing.T) {
	root := t.TempDir()
	policies := map[string]struct {
		text   string
		served []int
	}{
		"pinned": {"version_policy: { specific: { versions: [1] } }", []int{1}},
		"ends":   {"version_policy { specific { versions: 3 versions: 1 versions: 3 } }", []int{1, 3}},
		"two":    {"# the newest\r\nversion_policy { latest { num_versions: 2 } }\r\n", []int{2, 3}},
		"all":    {"\uFEFFname: 'all'; version_policy < all <> >", []int{1, 2, 3}},
		"usual":  {"", []int{3}},
	}
	for name, policy := range policies {
		files{"config.pbtxt": policy.text, "1/model.onnx": scaling(1), "2/model.onnx": scaling(2), "3/model.onnx": scaling(3)}.write(t, filepath.Join(root, name))
	}
	f, one := start(t, host.Config{}, root), floatsJSON("[1]", "[1]")
	for name, policy := range policies {
		f.post(name, one).is(200, fmt.Sprintf(`"data":[%d]`, policy.served[len(policy.served)-1]))
		f.get("/v2/models/"+name).is(200, `"versions":["`+strings.ReplaceAll(strings.Trim(fmt.Sprint(policy.served), "[]"), " ", `","`)+`"]`)
		for _, version := range policy.served {
			f.post(fmt.Sprint(name, "/versions/", version), one).is(200, fmt.Sprintf(`"model_version":"%d"`, version), fmt.Sprintf(`"data":[%d]`, version))
		}
	}
	f.post("ends/versions/2", one).is(404, "at version 1, 3")
	f.get("/v2/models/ends/stats").is(200, `"execution_count":1,`, `"execution_count":2,`)
	f.do("POST", "/v2/repository/index", "").is(200, `"name":"two","reason":"","state":"READY","version":"2"`)
	f.get("/").is(200, "model=two&amp;version=2")
	if runs := f.metric(`tenon_runs_total{model="all"}`); runs != 4 {
		t.Errorf("the versions ran %v times in all, want 4", runs)
	}
}

func TestConfigPbtxtShapesTheModel(t *testing.T) {
	const x, y = `input { name: "x" data_type: TYPE_FP32 `, `output { name: "y" data_type: TYPE_FP32 `
	f := start(t, host.Config{}, files{
		"full/1/model.onnx": scaling(9), "full/1/best.onnx": signs(-1, -1), "full/labels.txt": "cat\r\n\r\nowl\r\n",
		"full/config.pbtxt": `name: "full" platform: "onnxruntime_onnx" max_batch_size: 2 default_model_filename: "best.onnx"
			input [ { name: "x", data_type: TYPE_FP32, format: FORMAT_NCHW, dims: [ 3 ] } ]
			output [ { name: "y", data_type: TYPE_FP32, dims: [ 3 ], label_filename: "labels.txt" } ]
			instance_group [ { count: 2 kind: KIND_CPU } ]
			parameters { key: "intra_op_thread_count" value: { string_value: "1" } }`,
		"column/1/model.onnx": signs(-1),
		"column/config.pbtxt": "max_batch_size: 4 " + x + "dims: 1 reshape { shape: [] } }" + y + "dims: 1 reshape {} }",
		"folded/1/model.onnx": signs(-1, 2, -1, 2),
		"folded/config.pbtxt": x + "dims: [-1,-1,4] reshape { shape: [-1,2,-1,2] } }" + y + "dims: [4,-1,-1] reshape { shape: [-1,2,-1,2] } }",
		"scalar/1/model.onnx": signs(), "scalar/config.pbtxt": x + "dims: 1 }" + y + "dims: 1 }",
	}.write(t, t.TempDir()))

	if r := f.post("full", floatsJSON("[1,3]", "[1,2,3]")).is(200, "[2,4,6]"); strings.Contains(r.body, `"z"`) {
		t.Errorf("an output that the config leaves out is in %s", r.body)
	}
	f.post("full", floatsJSON("[1,3]", "[1,2,3]", `,"outputs":[{"name":"z"}]`)).is(400, `no output "z"`)
	f.post("full", floatsJSON("[3,3]", "[1,2,3,4,5,6,7,8,9]")).is(400, "3 rows, and max_batch_size is 2")
	f.post("full", floatsJSON("[1,2]", "[1,2]")).is(400, "expected float32[-1 3]")
	f.post("full", floatsJSON("[2,3]", "[1,2,3,6,5,4]", `,"outputs":[{"name":"y","parameters":{"classification":2}}]`)).
		is(200, `"shape":[2,2],"data":["6:2:owl","4:1","12:0:cat","10:1"]`)
	f.get("/v2/models/full/config").is(200, `"max_batch_size":2`, `"dims":[3],"format":"FORMAT_NCHW"`)

	f.post("column", floatsJSON("[2,1]", "[1,2]")).is(200, `"shape":[2,1],"data":[2,4]`)
	f.get("/v2/models/column").is(200, `"name":"x","shape":[-1,1]`)
	f.post("folded", floatsJSON("[1,2,4]", "[1,2,3,4,5,6,7,8]")).is(200, `"shape":[4,1,2],"data":[2,4,6,8,10,12,14,16]`)
	f.post("scalar", floatsJSON("[1]", "[4]")).is(200, `"shape":[1],"data":[8]`)
}

func TestWhatConfigPbtxtCannotHaveIsRefusedByName(t *testing.T) {
	const x, y = `input { name: "x" data_type: TYPE_FP32 dims: [-1] `, `output { name: "y" data_type: TYPE_FP32 dims: [-1] `
	for want, text := range map[string]string{
		"version_polcy":             "version_polcy { all {} }",
		"line 2":                    "name: 'm'\nmax_batch_size 8",
		`name in its config.pbtxt`:  `name: "other"`,
		`platform "tensorrt_plan"`:  `platform: "tensorrt_plan"`,
		`backend "python"`:          `backend: "python"`,
		"runtime is":                `runtime: "model.py"`,
		"sequence_batching":         "sequence_batching { oldest { max_candidate_sequences: 2 } }",
		"batch_input":               `batch_input { kind: BATCH_ELEMENT_COUNT target_name: "n" }`,
		"batch_output":              `batch_output { target_name: "y" }`,
		"cc_model_filenames":        `cc_model_filenames { key: "7.5" value: "other.onnx" }`,
		"decoupled":                 "model_transaction_policy { decoupled: true }",
		"model_operations":          `model_operations { op_library_filename: "ops.so" }`,
		"model_repository_agents":   `model_repository_agents { agents { name: "checksum" } }`,
		"allow_ragged_batch":        x + "allow_ragged_batch: true }",
		"is_shape_tensor":           y + "is_shape_tensor: true }",
		"optional, but":             x + "optional: true }",
		"cannot take the reshape":   x + "reshape { shape: [2, -1] } }",
		"label_filename: open":      y + `label_filename: "absent.txt" }`,
		"label_filename to stay":    y + `label_filename: "../labels.txt" }`,
		"default_model_filename to": `default_model_filename: "../1/model.onnx"`,
		"absent.onnx":               `default_model_filename: "absent.onnx"`,
		"listed twice":              y + "}" + y + "}",
		"data_type is int64":        `input { name: "x" data_type: TYPE_INT64 dims: [-1] }`,
		`output "w": the model has`: `output { name: "w" data_type: TYPE_FP32 dims: [-1] }`,
		"give the shape [-1 -1]":    "max_batch_size: 8 " + x + "}",
		"max_batch_size of 0 or":    "max_batch_size: -1",
		"version 7 of m":            "version_policy { specific { versions: 7 } }",
		"no version to serve":       "version_policy { latest { num_versions: 0 } }",
	} {
		if got := loadError(t, files{"m/1/model.onnx": scaling(2), "m/config.pbtxt": text}.write(t, t.TempDir())); !strings.Contains(got, want) {
			t.Errorf("%s\ngot %s, want %q", text, got, want)
		}
	}
}

func TestAModelThatCannotBeServedDoesNotVanish(t *testing.T) {
	root := files{"m/1/model.onnx": scaling(2), "script/1/model.py": "", "script/config.pbtxt": `backend: "python"`}.write(t, t.TempDir())
	if got := loadError(t, root); !strings.Contains(got, `backend "python"`) {
		t.Errorf("got %s", got)
	}
}

func TestClassificationFollowsMaxBatchSize(t *testing.T) {
	rows := echo(tensor.Float32, graph.Any, 3)
	rows.Batch.MaxSize = 4
	f := start(t, host.Config{Models: map[string]host.ModelConfig{"batched": rows, "unbatched": echo(tensor.Float32, 1, 3)}})
	request := floatsJSON("[1,3]", "[1,7,5]", `,"outputs":[{"name":"y","parameters":{"classification":2}}]`)
	f.post("batched", request).is(200, `"shape":[1,2],"data":["7:1","5:2"]`)
	f.post("unbatched", request).is(200, `"shape":[2],"data":["7:1","5:2"]`)
}

func TestAHalfCopiedVersionLeavesTheLastGoodOneServing(t *testing.T) {
	whole := scaling(3)
	f := start(t, host.Config{}, files{"m/1/model.onnx": scaling(1), "m/2/model.onnx": scaling(2), "m/3/model.onnx": whole[:len(whole)/2], "m/4/.part": ""}.write(t, t.TempDir()))
	f.post("m", floatsJSON("[1]", "[1]")).is(200, `"model_version":"2"`, "[2]")
	f.do("POST", "/v2/repository/index", "").is(200, "version 4 of m", "version 3 of m", `"state":"READY","version":"2"`)
	f.get("/metrics").is(200, `tenon_model_stale{model="m"} 1`, `tenon_model_version{model="m",version="2"} 1`)
}

func TestEveryRefusalIsCounted(t *testing.T) {
	f, one := start(t, serving(doubling(), host.ServeConfig{MaxRequest: 1 << 10})), floatsJSON("[1]", "[1]")
	f.post("m/versions/7", one).is(404)
	pinned := floatsRequest("m", 1)
	pinned.ModelVersion = "7"
	_, _ = f.infer(t.Context(), pinned)
	f.post("m", "{").is(400)
	f.post("absent", one).is(404)
	f.post("m", strings.Repeat(" ", 2<<10)).is(413)
	_, _ = f.infer(t.Context(), floatsRequest("m", make([]float32, 1<<10)...))
	f.get("/metrics").is(200, `{code="NotFound",model="m"} 2`, `{code="InvalidArgument",model="m"} 1`,
		`{code="NotFound",model=""} 1`, `{code="ResourceExhausted",model=""} 2`)
}
