package serve_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/host"
)

// ensemble is the config.pbtxt of one from the vector x to the vector y.
func ensemble(steps ...string) string {
	return `platform: "ensemble" max_batch_size: 2
		input { name: "x" data_type: TYPE_FP32 } output { name: "y" data_type: TYPE_FP32 }
		ensemble_scheduling { ` + strings.Join(steps, "\n") + " }"
}

// step runs a model from x to y, on the ensemble's tensors in and out.
func step(model string, version int, in, out string) string {
	return fmt.Sprintf(`step { model_name: %q model_version: %d input_map { key: "x" value: %q } output_map { key: "y" value: %q } }`, model, version, in, out)
}

func TestAnEnsembleRunsItsStepsInTheOrderOfTheirTensors(t *testing.T) {
	root := files{
		"scale/1/model.onnx": scaling(3), "scale/2/model.onnx": scaling(5), "scale/config.pbtxt": "version_policy { all {} }",
		"signs/1/model.onnx": signs(-1), "signs/labels": "cat\nowl",
		"signs/config.pbtxt": `output { name: "y" data_type: TYPE_FP32 dims: -1 label_filename: "labels" }`,
		"inner/config.pbtxt": ensemble(step("signs", -1, "z", "y"), step("scale", -1, "t", "z"), step("scale", 1, "x", "t")),
		"both/config.pbtxt":  ensemble(step("inner", -1, "x", "t"), step("inner", -1, "t", "y")), "both/1/.keep": "",
	}.write(t, t.TempDir())
	f, one := start(t, changeable, root), floatsJSON("[1]", "[1]")
	f.post("inner", one).is(200, `"outputs":[{"name":"y","datatype":"FP32","shape":[1],"data":[30]}]`)
	f.post("both", floatsJSON("[2]", "[1,2]")).is(200, "[900,1800]")
	f.post("both", floatsJSON("[1]", "[1]", `,"outputs":[{"name":"y","parameters":{"classification":1}}]`)).is(200, "900:0:cat")

	files{"scale/3/model.onnx": scaling(1), "scale/4/model.onnx": ""}.write(t, root)
	f.change("load", "scale").is(400, "version 4 of scale")
	f.post("both", one).is(200, "[36]")
	f.change("unload", "signs").is(200)
	f.change("load", "both").is(200)
	f.post("signs", one).is(200, "[2]")
}

func TestABadEnsembleIsRefusedWithItsCause(t *testing.T) {
	good := step("m", -1, "x", "y")
	for want, text := range map[string]string{
		`no model "absent"`:            ensemble(step("absent", -1, "x", "y")),
		`at version 1, not "2"`:        ensemble(step("m", 2, "x", "y")),
		`"e" is not being served`:      ensemble(step("e", -1, "x", "y")),
		`waits for ["a"]`:              ensemble(step("m", -1, "a", "y"), step("m", -1, "y", "a")),
		`no step gives the output "y"`: ensemble(step("m", -1, "x", "t")),
		`"y" is already`:               ensemble(good, good),
		`lacks the input "x"`:          ensemble(`step { model_name: "m" }`),
		`no input "w"`:                 ensemble(strings.Replace(good, `key: "x"`, `key: "w"`, 1)),
		`no output "w"`:                ensemble(strings.Replace(good, `key: "y"`, `key: "w"`, 1)),
		"is given int64":               strings.Replace(ensemble(good), "FP32", "INT64", 1),
		"model_namespace":              ensemble(`step { model_name: "m" model_namespace: "other" }`),
		"needs both":                   ensemble(),
	} {
		if got := loadError(t, files{"m/1/model.onnx": scaling(2), "e/config.pbtxt": text}.write(t, t.TempDir())); !strings.Contains(got, want) {
			t.Errorf("%s\ngot %s, want %q", text, got, want)
		}
	}

	root := files{"m/1/model.onnx": scaling(2), "e/config.pbtxt": ensemble(good)}.write(t, t.TempDir())
	f := start(t, host.Config{}, root)
	files{"e/config.pbtxt": ensemble(step("e", -1, "x", "y"))}.write(t, root)
	f.reload(host.Config{}, "a step of itself")
	f.post("e", floatsJSON("[1]", "[1]")).is(200, "[2]")
}

func TestDynamicBatchingJoinsRequests(t *testing.T) {
	f := start(t, host.Config{}, files{
		"m/1/model.onnx": scaling(2), "m/config.pbtxt": "max_batch_size: 2 dynamic_batching { max_queue_delay_microseconds: 3600000000 }",
		"e/config.pbtxt": ensemble(step("m", -1, "x", "y")),
	}.write(t, t.TempDir()))
	for _, model := range []string{"m", "e"} {
		f.get("/v2/models/"+model+"/config").is(200, `"max_queue_delay_microseconds":3600000000`)
		var clients sync.WaitGroup
		for x := range 2 {
			clients.Go(func() {
				f.post(model, floatsJSON("[1]", fmt.Sprint([]int{x}))).is(200, fmt.Sprintf(`"data":[%d]`, 2*x))
			})
		}
		clients.Wait()
		f.get("/v2/models/"+model+"/stats").is(200, `"execution_count":1,`, `"inference_count":2,`)
	}
}
