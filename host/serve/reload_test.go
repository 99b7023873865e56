package serve_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/client"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

func (f *fixture) reload(config host.Config, wantError string) {
	f.t.Helper()
	if err := f.Reload(f.t.Context(), config); (err == nil) != (wantError == "") || !strings.Contains(fmt.Sprint(err), wantError) {
		f.t.Errorf("reloading gave %v, want %q", err, wantError)
	}
}

func TestReloadFollowsTheConfig(t *testing.T) {
	root, one := files{"2.onnx": scaling(2), "3.onnx": scaling(3), "token": "old"}.write(t, t.TempDir()), floatsJSON("[1]", "[1]")
	config := func(paths map[string]string) host.Config {
		c := host.Config{Models: map[string]host.ModelConfig{}, Serve: host.ServeConfig{AllowChanges: true, TokenFile: filepath.Join(root, "token")}}
		for name, path := range paths {
			c.Models[name] = host.ModelConfig{Path: filepath.Join(root, path)}
		}
		return c
	}
	f := start(t, config(map[string]string{"moved": "2.onnx", "broken": "2.onnx", "removed": "2.onnx", "unloaded": "2.onnx"}))
	f.do("POST", "/v2/repository/models/unloaded/unload", "", "Authorization", "Bearer old").is(200)
	files{"token": "new"}.write(t, root)
	next := config(map[string]string{"moved": "3.onnx", "broken": "absent.onnx", "added": "3.onnx", "unloaded": "2.onnx"})
	f.reload(next, "absent.onnx")
	expect := func() {
		t.Helper()
		f.post("moved", one, "Authorization", "Bearer old").is(401)
		for model, want := range map[string]string{"moved": "[3]", "added": "[3]", "broken": "[2]"} {
			f.post(model, one, "Authorization", "Bearer new").is(200, want)
		}
		for _, model := range []string{"removed", "unloaded"} {
			f.post(model, one, "Authorization", "Bearer new").is(404, ": ", model)
		}
	}
	expect()

	f.reload(config(nil), "nothing to serve")
	f.reload(host.Config{Limits: host.Limits{Memory: 1 << 30}}, "only a restart can change limits, serve.token_file")
	expect()
}

func TestReloadFollowsTheFolders(t *testing.T) {
	root, one := files{"kept/1/model.onnx": scaling(2), "gone.onnx": scaling(2)}.write(t, t.TempDir()), floatsJSON("[1]", "[1]")
	f := start(t, host.Config{}, root)
	must(0, os.Remove(filepath.Join(root, "gone.onnx")))
	files{"new.onnx": scaling(3), "kept/config.pbtxt": "version_policy {"}.write(t, root)
	f.reload(host.Config{}, "config.pbtxt")
	f.post("gone", one).is(404, "removed")
	f.post("new", one).is(200, "[3]")
	must(0, os.RemoveAll(filepath.Join(root, "kept")))
	must(0, os.Remove(filepath.Join(root, "new.onnx")))
	f.reload(host.Config{}, "has no NAME.onnx") // as when a volume is not mounted
	f.post("kept", one).is(200, "[2]")
}

func TestReloadKeepsWhatClientsHaveSet(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "m.onnx"), scalingFile(2))
	config, one := serving(host.ModelConfig{Path: path, Variables: []string{"by"}}, changeable.Serve), floatsJSON("[1]", "[1]")
	f, five := start(t, config), must(tensor.From([]float32{5}))
	defer five.Release()
	must(0, client.New(f.conn).SetVariable(t.Context(), "m", "by", wire.Dense{Values: five}))
	f.reload(config, "")
	f.post("m", one).is(200, "[5]")
}

func TestRolloutsAndRollbacksLoseNoRequest(t *testing.T) {
	root, one := files{"m/1/model.onnx": scaling(2), "m/config.pbtxt": "max_batch_size: 4 dynamic_batching {}"}.write(t, t.TempDir()), floatsJSON("[1]", "[1]")
	f := start(t, host.Config{}, root)
	f.underLoad(func(x, y float32) bool { return y == 2*x || y == 4*x }, func(progress func()) {
		for version := 2; version < 22; version++ {
			folder := filepath.Join(root, "m", fmt.Sprint(version))
			files{"model.onnx": "<html>"}.write(t, folder)
			f.reload(host.Config{}, fmt.Sprintf("version %d of m", version))
			f.post("m", one).is(200, `"model_version":"1"`, "[2]")

			files{"model.onnx": scaling(4)}.write(t, folder)
			f.reload(host.Config{}, "")
			f.post("m", one).is(200, fmt.Sprintf(`"model_version":"%d"`, version), "[4]")
			progress()

			must(0, os.RemoveAll(folder))
			f.reload(host.Config{}, "")
			f.post("m", one).is(200, `"model_version":"1"`, "[2]")
			progress()
		}
	})
	f.get("/metrics").is(200, `tenon_model_stale{model="m"} 0`)
	f.Close()
	eventually(t, "every version is freed", func() bool { return f.host.Stats().WeightBytes == 0 })
}

func TestANewVersionIsWarmedWithTheLatestShapes(t *testing.T) {
	// A load cannot compile this, since its input has no rank. It has no weights, whose release would count as a call.
	anyRank := string(onnxtest.Encode(&onnx.Model{Opsets: map[string]int{"": 21}, Graph: &onnx.Graph{
		Nodes:   []*onnx.Node{{Op: "Neg", Inputs: []string{"x"}, Outputs: []string{"y"}}},
		Inputs:  []onnx.ValueInfo{{Name: "x", Type: &onnx.Type{DType: tensor.Float32}}},
		Outputs: []onnx.ValueInfo{{Name: "y", Type: &onnx.Type{DType: tensor.Float32, Ranked: true, Shape: []onnx.Dim{{Size: -1}, {Size: -1}}}}},
	}}))
	root, request := files{"m/1/model.onnx": anyRank}.write(t, t.TempDir()), floatsJSON("[1,2]", "[1,2]")
	f := start(t, host.Config{}, root)
	calls := func() int {
		before := f.host.Stats().Devices["cpu"].Calls
		f.post("m", request).is(200)
		return int(f.host.Stats().Devices["cpu"].Calls - before)
	}
	cold, warm := calls(), calls()
	files{"m/2/model.onnx": anyRank}.write(t, root)
	f.reload(host.Config{}, "")
	if first := calls(); first != warm || cold == warm {
		t.Errorf("its first request made %d calls to the device; a cold one makes %d, and a warm one %d", first, cold, warm)
	}
}
