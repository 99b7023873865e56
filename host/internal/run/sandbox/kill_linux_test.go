package sandbox_test

import (
	"errors"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/host"
)

// killOne waits for a sandbox other than the last one, and kills it.
func killOne(t *testing.T, h *host.Host, last int) (pid int) {
	eventually(t, func() bool {
		if pids := stats(h).PIDs; len(pids) > 0 {
			pid = pids[0]
		}
		return pid != 0 && pid != last
	})
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Error(err)
	}
	return pid
}

func TestAKilledSandboxIsReplaced(t *testing.T) {
	h := open(t, kit(t))
	m := load(t, h, "do", "wait")
	idle := killOne(t, h, 0)
	want(t, run(t, m, x(1))["y"], float32(2))

	done := make(chan struct{})
	go func() {
		defer close(done)
		outputs, err := m.Run(t.Context(), x(repeated(1000, large)...))
		want(t, outputs["y"], repeated(2000, large)...)
		if err != nil {
			t.Error(err)
		}
	}()
	eventually(t, func() bool { return stats(h).Sandboxes.Lent == 1 })
	killOne(t, h, idle)
	<-done
	if stats(h).Restarts == 0 {
		t.Error("no sandbox was replaced")
	}
}

func TestRepeatsAreBounded(t *testing.T) {
	h := open(t, host.OpConfig{Wasm: module{run: forever}.file(t), Timeout: 600 * second})
	m := load(t, h)
	failed := make(chan error, 1)
	go func() {
		_, err := m.Run(t.Context(), x(1))
		failed <- err
	}()
	eventually(t, func() bool {
		for _, pid := range stats(h).PIDs {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may be dying already
		}
		return len(failed) > 0
	})
	if err := <-failed; !errors.Is(err, host.ErrDeviceDied) || errors.Is(err, host.ErrOpFailed) {
		t.Errorf("got %v", err)
	} else {
		wantError(t, err, "gave up after 4 sandboxes")
	}
}

func TestClosingTheLastModelEndsTheSandboxes(t *testing.T) {
	h := open(t, host.OpConfig{Wasm: module{run: doubleFirst}.file(t)})
	first, second := load(t, h), load(t, h)
	pids := stats(h).PIDs
	first.Close()
	want(t, run(t, second, x(1))["y"], float32(2))
	second.Close()
	if len(pids) != 1 || !errors.Is(syscall.Kill(pids[0], 0), syscall.ESRCH) {
		t.Errorf("the processes %v are not one that has ended", pids)
	}
}
