package host_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func commandOutput(t *testing.T, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func needGo(t *testing.T) {
	if testing.Short() {
		t.Skip("-short: this builds a program")
	}
}

func TestAProgramStartsItselfAsItsDevice(t *testing.T) {
	needGo(t)
	program := filepath.Join(t.TempDir(), "program")
	commandOutput(t, "go", "build", "-o", program, "./testdata/program")
	for name, output := range map[string]string{
		"under go run":     commandOutput(t, "go", "run", "./testdata/program", "upgrade"),
		"built on its own": commandOutput(t, program, "upgrade"),
	} {
		// The child's init saw the same arguments, and its output went to the log.
		if !strings.Contains(output, "answer [49]") || !strings.Contains(output, `with [\"upgrade\"], and no newline`) {
			t.Errorf("%s, it printed:\n%s", name, output)
		}
	}
}

func TestTheCPUDeviceAsAFileOfItsOwn(t *testing.T) {
	needGo(t)
	plugin := filepath.Join(t.TempDir(), "tenon-device-cpu")
	commandOutput(t, "go", "build", "-o", plugin, "../cmd/tenon-device-cpu")
	h := openHost(t, host.Config{Devices: map[string]host.DeviceConfig{"cpu": {Plugin: plugin, Threads: 1}}})
	wantFloats(t, runModel(t, loadGraph(t, h, doubling(1)), tensor.Map{"x": floats([]float32{3}, 1)})["y"], 6)
	if detail := h.Stats().Devices["cpu"].Detail; !strings.Contains(detail, "1 thread") {
		t.Errorf("the device says %q, want it to have 1 thread", detail)
	}
}

func TestAHostCannotBeOpenedInAChild(t *testing.T) {
	t.Setenv("TENON_CHILD", "cpu")
	_, err := host.Open(t.Context(), host.Config{})
	wantError(t, err, "child process")
}
