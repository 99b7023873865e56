package serve_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/source/toolchain"
)

// signal sends one to the server's own CPU device, and waits for its replacement.
func (f *fixture) signal(signal syscall.Signal) {
	var before host.DeviceStats
	eventually(f.t, "the device runs", func() bool {
		before = f.host.Stats().Devices["cpu"]
		return before.PID > 1
	})
	must(0, syscall.Kill(before.PID, signal))
	eventually(f.t, "the device is replaced", func() bool {
		now := f.host.Stats().Devices["cpu"]
		return now.Restarts > before.Restarts || now.Unhealthy
	})
}

func TestKillingAndFreezingLosesNoRequest(t *testing.T) {
	for _, size := range []int{0, 4} {
		t.Run(fmt.Sprint("batches of ", size), func(t *testing.T) {
			t.Parallel()
			model := doubling()
			model.Batch.MaxSize = size
			f := start(t, serving(model, host.ServeConfig{}))
			f.underLoad(func(x, y float32) bool { return y == 2*x }, func(progress func()) {
				for i := range 11 {
					progress()
					if i == 5 {
						f.signal(syscall.SIGSTOP)
					} else {
						f.signal(syscall.SIGKILL)
					}
				}
				progress()
			})
			if restarts := f.metric(`tenon_device_restarts_total{device="cpu"}`); restarts < 11 {
				t.Errorf("there were %v restarts", restarts)
			}
		})
	}
}

func TestKillingAndFreezingSandboxesLosesNoRequest(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("this builds an op, so it needs Go and no -short")
	}
	t.Setenv("TENON_CACHE_DIR", t.TempDir())
	source := filepath.Join(t.TempDir(), "double")
	must(0, toolchain.New(source, "go"))
	f := start(t, host.Config{
		Ops:   map[string]host.OpConfig{"double": {Source: source, Sandboxes: 1}},
		Plans: map[string]host.PlanConfig{"m": {Jobs: []host.JobConfig{{Op: "double"}}, Batch: host.BatchConfig{MaxSize: 4}}},
	})
	f.underLoad(func(x, y float32) bool { return y == 2*x }, func(progress func()) {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGKILL} {
			progress()
			before := f.host.Stats().Ops["double"]
			must(0, syscall.Kill(before.PIDs[0], signal))
			eventually(t, "the sandbox is replaced", func() bool { return f.host.Stats().Ops["double"].Restarts > before.Restarts })
		}
		progress()
	})
}

func TestReadinessFollowsTheDevice(t *testing.T) {
	// The plugin is this executable in the device's role, for as long as no file forbids it.
	broken := filepath.Join(t.TempDir(), "broken")
	config := serving(doubling(), host.ServeConfig{})
	config.Devices = map[string]host.DeviceConfig{"cpu": {
		Plugin: "/bin/sh", Args: []string{"-c", `test ! -e "$0" && exec "$1"`, broken, must(os.Executable())},
		Env: map[string]string{"TENON_CHILD": "cpu"},
	}}
	f := start(t, config)
	write(t, broken, "")
	f.signal(syscall.SIGKILL)
	eventually(t, "it is not ready", func() bool { return f.get("/v2/health/ready").status == 503 })
	f.get("/v2/models/m/ready").is(503, `"cpu" keeps failing`)
	f.get("/v2/health/live").is(200)
	f.get("/").is(200, "not ready", "Last failure")
	_, err := f.infer(t.Context(), floatsRequest("m", 1))
	wantStatus(t, err, codes.Unavailable, "keeps failing")
	must(0, os.Remove(broken))
	eventually(t, "it answers again", func() bool { return f.post("m", vectorJSON("FP32", 1, "[1]")).status == 200 })
	f.get("/v2/health/ready").is(200)
}
