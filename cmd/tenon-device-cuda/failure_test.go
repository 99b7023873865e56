package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func (r *rig) wantError(err error, words ...string) {
	r.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			r.Errorf("got the error %v, want one with %q", err, word)
		}
	}
}

func (r *rig) wantRestarts(want int) {
	r.Helper()
	if got := r.host.Stats().Devices["gpu"].Restarts; got != want {
		r.Errorf("the device restarted %d times, want %d", got, want)
	}
}

func TestStickyErrorLosesNoRequest(t *testing.T) {
	for name, env := range map[string]settings{
		"in a kernel":            {"FAULT_AT": "40"},
		"as a graph is launched": {"FAIL": "cuGraphLaunch:1:700"},
		"after a reset":          {"FAIL": "cuEventRecord:2:999"},
		"as weights go up":       {"FAIL": "cuMemcpyHtoDAsync_v2:3:214"},
	} {
		t.Run(name, func(t *testing.T) {
			env["FAULT_ONCE"] = filepath.Join(t.TempDir(), "faulted")
			r := newDoubleRig(t, nil, env)
			model := r.load(transformer())
			model.inParallel()
			for seed := range 2 { // in case no stream has met a shape twice
				model.agree(text(seed, 1, 3), tolerance)
			}
			r.wantRestarts(1)
		})
	}
}

func TestOwnKernelsStandInForABrokenLibrary(t *testing.T) {
	r := newDoubleRig(t, nil, settings{"FAIL": "cublasLtMatmul:1:801"})
	model := r.load(transformer())
	for seed := range 3 {
		model.agree(text(seed, 1, 4), tolerance)
	}
	r.wantRestarts(0)
}

func TestOutOfMemoryFailsOnlyThatRun(t *testing.T) {
	r := newDoubleRig(t, nil, settings{"MEMORY": "1000000"})
	model := r.load(doubler())
	model.agree(vector(0, 100), 0)
	_, err := model.gpu.Run(t.Context(), vector(1, 1_000_000))
	r.wantError(err, "the GPU is out of memory", "it needs 11.4 MiB for", "option memory allows", "90% of what was free")

	n := newNetwork()
	n.Output("y", n.linear(n.some(1, 600), 600, 600))
	large, err := r.host.LoadGraph(t.Context(), n.Graph, host.OnDevice("gpu"))
	if err == nil {
		_, err = large.Run(t.Context(), n.inputs)
	}
	r.wantError(err, "the GPU is out of memory", "weights")

	model.agree(vector(2, 50_000), 0)
	r.wantRestarts(0)
}

// Each run needs 12 bytes for an element, so only one fits at a time.
func TestRunsWaitForMemory(t *testing.T) {
	r := newRig(t, settings{"memory": "100KB"}, nil)
	model := r.load(doubler())
	var callers sync.WaitGroup
	for caller, priority := range []host.Priority{host.Low, host.Normal, host.High} { // each has its own stream
		callers.Go(func() {
			for run := range 3 {
				model.agree(vector(caller, 5000+1000*run), 0, host.WithPriority(priority))
			}
		})
	}
	callers.Wait()
	_, err := model.gpu.Run(t.Context(), vector(0, 9000))
	if r.wantError(err, "option memory allows 97.7 KiB"); !errors.As(err, new(*host.MemoryError)) {
		t.Errorf("%v is no MemoryError", err)
	}
	r.wantRestarts(0)
}

func TestTheDriversOwnShortageIsWaitedOutToo(t *testing.T) {
	newDoubleRig(t, nil, settings{"FAIL": "cuMemAlloc_v2:1:2"}).load(doubler()).agree(vector(0, 5), 0)
}

func TestBadIndexFailsOnlyThatRun(t *testing.T) {
	r := newRig(t, nil, nil)
	model := r.load(transformer())
	for seed := range 3 { // the last is a graph's replay
		model.agree(text(seed, 1, 2), tolerance)
	}
	inputs := text(0, 1, 2)
	inputs["ids"] = must(tensor.From([]int64{1, vocabulary}, 1, 2))
	_, err := model.gpu.Run(t.Context(), inputs)
	r.wantError(err, "Gather", "out of range")
	model.agree(text(3, 1, 2), tolerance)
	r.wantRestarts(0)
}

func TestSeveralGPUs(t *testing.T) {
	r, env := newDoubleRig(t, nil, nil), settings{"DEVICES": "2"}
	r.open(map[string]host.DeviceConfig{"0": r.device(nil, env), "1": r.device(settings{"gpu": "1"}, env)})
	for _, device := range []string{"0", "1"} {
		r.loadOn(device, doubler()).agree(vector(0, 5), 0)
		if detail := r.host.Stats().Devices[device].Detail; !strings.HasPrefix(detail, "Test double "+device) || !strings.Contains(detail, "19.5 TFLOP/s, 1555 GB/s") {
			t.Errorf("device %s is %q", device, detail)
		}
	}
}

func TestUnusableDriverSaysWhatToDo(t *testing.T) {
	for _, c := range []struct {
		options, env settings
		cause, cure  string
	}{
		{nil, settings{"INIT_ERROR": "100"}, "driver finds no GPU", "nvidia-smi"},
		{nil, settings{"DEVICES": "0"}, "driver finds no GPU", "CUDA_VISIBLE_DEVICES"},
		{nil, settings{"INIT_ERROR": "34"}, "stub", "LD_LIBRARY_PATH"},
		{nil, settings{"INIT_ERROR": "803"}, "does not match", "reboot"},
		{nil, settings{"INIT_ERROR": "804"}, "compatibility package", "cuda/compat"},
		{nil, settings{"FAIL": "cuModuleLoadDataEx:1:221"}, "ptxjitcompiler", "NVIDIA_DRIVER_CAPABILITIES"},
		{nil, settings{"FAIL": "cuModuleLoadDataEx:1:222"}, "driver is too old", "upgrade it to 525"},
		{nil, settings{"INIT_ERROR": "999"}, "driver does not start", "nvidia-smi"},
		{nil, settings{"DRIVER_VERSION": "11040"}, "driver is too old: it has CUDA 11.4", "upgrade it to 525"},
		{nil, settings{"CAPABILITY": "52"}, "compute capability 5.2", "newer GPU"},
		{settings{"precision": "tf32"}, settings{"CAPABILITY": "75"}, "needs 8.0", "remove the option"},
		{settings{"memory": "100GiB"}, settings{"MEMORY": "1048576"}, "option memory is 100 GiB", "has only 1 MiB"},
		{settings{"gpu": "2"}, settings{"DEVICES": "2"}, "option gpu is 2", "0 to 1"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			r := newDoubleRig(t, c.options, c.env)
			r.wantError(r.host.StartDevice(t.Context(), "gpu"), c.cause, c.cure)
		})
	}
}

// bareRig needs no driver.
func bareRig(t *testing.T, options settings) *rig {
	r := &rig{T: t}
	r.open(map[string]host.DeviceConfig{"gpu": {Plugin: must(os.Executable()), Options: options, Env: settings{asPlugin: "1"}}})
	return r
}

func TestMissingDriverSaysWhatToDo(t *testing.T) {
	r := bareRig(t, nil)
	err := r.host.StartDevice(t.Context(), "gpu")
	if err == nil || !strings.Contains(err.Error(), "cannot open shared object") {
		t.Skipf("this machine has a driver, or is not Linux: %v", err)
	}
	r.wantError(err, "no NVIDIA driver was found", "install NVIDIA driver 525", "libcuda.so.1")
}

func TestBadOptions(t *testing.T) {
	for option, want := range map[string]string{
		"precision=half": `expected one of ["float16" "float32" "tf32"], got "half"`,
		"precision=int8": "use --precision int8",
		"gpu=-1":         "expected a number from 0 up",
		"cublas=maybe":   `option cublas: expected one of ["false" "true"]`,
		"memory=0":       `option memory: expected a size such as "4GiB"`,
		"memory=101%":    `from "1%" to "100%", got "101%"`,
		"speed=high":     `no option "speed"`,
	} {
		name, value, _ := strings.Cut(option, "=")
		r := bareRig(t, settings{name: value})
		r.wantError(r.host.StartDevice(t.Context(), "gpu"), want)
	}
}
