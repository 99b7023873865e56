package cli

import (
	"encoding/json"
	"reflect"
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
