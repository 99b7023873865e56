package host_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/host"
)

const doomedVariable = "TENON_TEST_DOOMED_HOST"

func TestNothingOutlivesAKilledHost(t *testing.T) {
	if os.Getenv(doomedVariable) != "" {
		beDoomedHost(t)
	}
	temporary := must(os.MkdirTemp("", "")) // t.TempDir is too long for a socket
	defer os.RemoveAll(temporary)
	doomed := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
	doomed.Env = append(os.Environ(), doomedVariable+"=1", "TMPDIR="+temporary)
	stdout, stdin := must(doomed.StdoutPipe()), must(doomed.StdinPipe())
	defer stdin.Close()
	must(0, doomed.Start())
	var running, stopped int
	must(fmt.Fscan(stdout, &running, &stopped))

	must(0, syscall.Kill(stopped, syscall.SIGSTOP))
	eventually(t, "the child stops", func() bool { return !isIn(stopped, "RSD") })
	must(0, doomed.Process.Kill())
	_ = doomed.Wait() // it was killed
	eventually(t, "the children end", func() bool { return !isIn(running, "RSDT") && !isIn(stopped, "RSDT") })
	if left := must(os.ReadDir(temporary)); len(left) > 0 {
		t.Errorf("the temporary folder still has %v", left)
	}
}

func beDoomedHost(t *testing.T) {
	h := openHost(t, host.Config{Devices: map[string]host.DeviceConfig{"plugin": testDevice(t, "reference")}})
	for _, device := range []string{"cpu", "plugin"} {
		must(0, spread(t, loadGraph(t, h, spreading(), host.OnDevice(device)), 1))
		fmt.Println(h.Stats().Devices[device].PID)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1)
}

// isIn reports whether a process exists in one of the states that /proc names by letter.
func isIn(pid int, states string) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, state, found := strings.Cut(string(status), "\nState:\t")
	return found && strings.Contains(states, state[:1])
}
