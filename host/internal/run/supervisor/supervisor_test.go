package supervisor

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/storage"
)

func newBudget() *storage.Budget { return storage.NewBudget(1<<20, func() {}) }

// unstarted returns a device with no process, which is all that Retry needs.
func unstarted(t *testing.T) *Device {
	d := New("test", 1, newBudget(), slog.New(slog.DiscardHandler), nil)
	t.Cleanup(d.Close)
	return d
}

func TestARequestThatKeepsKillingItsDeviceFailsAlone(t *testing.T) {
	d := unstarted(t)
	var shared []bool
	err := Retry(t.Context(), []*Device{d}, func() error {
		admitted := d.requests.TryAcquire(1)
		if admitted {
			d.requests.Release(1)
		}
		shared = append(shared, admitted)
		return client.ErrDied
	})
	if want := []bool{true, true, false, false, false}; !errors.Is(err, client.ErrDied) || !slices.Equal(shared, want) {
		t.Errorf("got %v, with other requests admitted %v, want %v", err, shared, want)
	}
	if !d.requests.TryAcquire(wholeDevice) {
		t.Error("the request still holds the device")
	}
}

func TestOnlyADeathIsRetried(t *testing.T) {
	for cause, want := range map[error]int{
		errors.New("bad input"):                                1,
		unhealthy(client.ErrDied):                              1,
		fmt.Errorf("%w: %w", client.ErrDied, client.ErrKilled): sharedAttempts + maxBlame/killBlame,
	} {
		attempts := 0
		err := Retry(t.Context(), []*Device{unstarted(t)}, func() error {
			attempts++
			return cause
		})
		if !errors.Is(err, cause) || attempts != want {
			t.Errorf("%v gave %v after %d attempts, want %d", cause, err, attempts, want)
		}
	}
}

func TestACrashLoopBacksOffThenFailsFastUntilARunSucceeds(t *testing.T) {
	d := unstarted(t)
	var last time.Duration
	for failures := 1; failures < 100; failures++ {
		pause, refused := d.health.failed(client.ErrDied), errors.Is(d.health.refusal(), ErrUnhealthy)
		if pause < last || pause > longestPause || (pause > 0) != (failures >= crashLoop) || refused != (failures >= failFast) {
			t.Fatalf("after %d failures the pause is %v, and refusing is %v", failures, pause, refused)
		}
		last = pause
	}
	d.Succeeded()
	if d.Stats().Unhealthy || d.health.refusal() != nil {
		t.Error("a success did not end the loop")
	}
}

func TestAWeightIsChargedOnceUntilItsLastProgramGoes(t *testing.T) {
	const size = 1000
	program := &abi.Program{
		Buffers: []abi.Buffer{{}, {Space: abi.Constant, Region: abi.Region{Size: size}}},
		Nodes:   []abi.Node{{Primitive: abi.MatMul{}, Inputs: []abi.Operand{{Buffer: 0}, {Buffer: 1}}}},
	}
	l := &ledger{budget: newBudget()}
	book := func() []*entry {
		entries, err := l.book(t.Context(), program, nil)
		if err != nil {
			t.Fatal(err)
		}
		return entries
	}
	wantUsed := func(when string, want int) {
		if got := l.budget.Used(); got != want {
			t.Errorf("%s the budget has %d bytes, want %d", when, got, want)
		}
	}
	first, second := book(), book()
	wantUsed("with two programs", size)
	l.release(first)
	wantUsed("with the second alone", size)
	l.release(second)
	wantUsed("with none", 0)

	late := book()
	l.close()
	l.release(late)
	wantUsed("after the process ended", 0)
}

func TestARequestThatFindsADeviceFullTriesAgainAlone(t *testing.T) {
	reclaimed := false
	d := New("test", 1, storage.NewBudget(1<<20, func() { reclaimed = true }), slog.New(slog.DiscardHandler), nil)
	defer d.Close()
	var attempts []string
	err := Retry(t.Context(), []*Device{d}, func() error {
		shared := d.requests.TryAcquire(1)
		if shared {
			d.requests.Release(1)
		}
		attempts = append(attempts, fmt.Sprint(shared, reclaimed))
		return storage.DeviceLimit("full")
	})
	if want := []string{"true false", "false false", "false true"}; !storage.IsDeviceLimit(err) || !slices.Equal(attempts, want) {
		t.Errorf("got %v after attempts that were shared and reclaimed %q, want %q", err, attempts, want)
	}
}
