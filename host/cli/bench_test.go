package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
)

func TestBench(t *testing.T) {
	tenon(t, "bench", "-c", shippedConfig, "--runs", "2").prints("device  cpu: ", "median", "runs    2\n")
	var got map[string]any
	if err := json.Unmarshal([]byte(tenon(t, "bench", "digits", "-c", shippedConfig, "--json", "--threads", "1").prints().stdout), &got); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"median_ms", "p99_ms", "load_ms"} {
		if _, ok := got[key].(float64); !ok {
			t.Errorf("%s is missing from %v", key, got)
		}
	}
	tenon(t, "bench", "-c", shippedConfig, "--device", "gpu").fails(exitFailure, `"gpu"`)
}

func TestBenchProfilesEachKernel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	tenon(t, "bench", "-c", shippedConfig, "--runs", "2", "--profile", "--trace", path).prints("GFLOP/s", "cpu  MatMul", "outside kernels", path)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	type event struct {
		Name, Ph string
		TS, Dur  float64
	}
	var trace struct{ TraceEvents []event }
	if err := json.Unmarshal(text, &trace); err != nil {
		t.Fatal(err)
	}
	find := func(name string) event {
		i := slices.IndexFunc(trace.TraceEvents, func(e event) bool { return e.Ph == "X" && strings.HasPrefix(e.Name, name) })
		if i < 0 {
			t.Fatalf("%s is missing from %s", name, text)
		}
		return trace.TraceEvents[i]
	}
	if run, product := find("Run"), find("MatMul"); product.TS <= run.TS || product.TS+product.Dur > run.TS+run.Dur {
		t.Errorf("%+v is not within %+v", product, run)
	}
	tenon(t, "bench", "-c", shippedConfig, "--runs", "1", "--json", "--trace", "").prints(`"gflop_per_s"`)
	tenon(t, "bench", "-c", shippedConfig, "--runs", "1", "--trace", filepath.Join(path, "x")).fails(exitFailure, "cannot write")
}

func TestStatistics(t *testing.T) {
	var times []time.Duration
	for ms := 200; ms > 0; ms-- {
		times = append(times, time.Duration(ms)*time.Millisecond)
	}
	if got := statistics(times); got.Median != 100.5 || got.P99 != 198 || got.Min != 1 || got.Runs != 200 {
		t.Errorf("got %+v", got)
	}
}

func TestFlagsOverrideTheDevice(t *testing.T) {
	config := host.Config{Devices: map[string]host.DeviceConfig{
		"gpu": {Plugin: "p", Threads: 8, Options: map[string]string{"a": "1", "b": "2"}},
	}}
	flags := deviceFlags{name: "gpu", threads: 2, options: []string{"b=x=y"}}
	want := map[string]host.DeviceConfig{"cpu": {}, "gpu": {Plugin: "p", Threads: 2, Options: map[string]string{"a": "1", "b": "x=y"}}}
	if err := flags.override(&config); err != nil || !reflect.DeepEqual(config.Devices, want) {
		t.Errorf("got %+v, %v", config.Devices, err)
	}
	config, flags = host.Config{}, deviceFlags{threads: 3}
	if err := flags.override(&config); err != nil || config.Devices["cpu"].Threads != 3 {
		t.Errorf("got %+v, %v", config.Devices, err)
	}
}
