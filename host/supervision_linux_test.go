package host_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestOneFaultAnywhereCostsOnlyARetry(t *testing.T) {
	run, wait := sideBySide(t)
	defer wait()
	causes := map[string]string{"crash": "the driver is on fire", "kill": "signal: killed", "stop": "it was stopped", "block": "so the host killed it"}
	for _, place := range []string{"open", "describe", "supports", "attach", "prepare", "stream", "run"} {
		for fault, cause := range causes {
			if place == "open" && fault == "block" {
				continue // a driver has a minute to start
			}
			run(place+"/"+fault, func(t *testing.T) {
				r := newFaultRig(t)
				r.arm(place, fault)
				r.wantAnswer(r.load())
				if place == "open" || place == "describe" {
					r.wantRestarts(0, cause)
				} else {
					r.wantRestarts(1, cause)
				}
			})
		}
	}
}

func TestTheWatchdogTellsSlowFromHung(t *testing.T) {
	run, wait := sideBySide(t)
	defer wait()
	for _, c := range []struct {
		name, place, fault, paced string
		restarts                  int
		cause                     string
	}{
		{"a long kernel", "run", "compute", "", 0, ""},
		{"a long wait that advances", "run", "wait", "yes", 0, ""},
		{"a long Prepare", "prepare", "compute", "yes", 0, ""},
		{"a Prepare that waits and advances", "prepare", "wait", "yes", 0, ""},
		{"an endless loop on a paced device", "run", "spin", "yes", 1, "a job made no progress"},
	} {
		run(c.name, func(t *testing.T) {
			r := newFaultRig(t, "paced", c.paced)
			r.arm(c.place, c.fault)
			r.wantAnswer(r.load())
			r.wantRestarts(c.restarts, c.cause)
		})
	}
	run("a hung trim", func(t *testing.T) {
		r := newFaultRig(t)
		m := r.load()
		r.arm("trim", "block")
		r.wantAnswer(m)
		eventually(t, "the device restarts", func() bool { return r.stats().Restarts == 1 })
		r.wantAnswer(m)
	})
	run("a job that ignores its cancellation", func(t *testing.T) {
		r := newFaultRig(t)
		m := r.load()
		r.arm("run", "spin")
		r.cancelOnceSprung(func(ctx context.Context) error {
			_, err := m.Run(ctx, tensor.Map{"x": floats([]float32{1}, 1, 1)})
			return err
		})
		eventually(t, "the stream comes back", func() bool { s := r.stats(); return s.Restarts == 1 && s.Streams.Lent == 0 })
		r.wantRestarts(1, "cancelled did not stop")
	})
}

func TestALoadCanBeCancelledDuringPrepare(t *testing.T) {
	r := newFaultRig(t)
	r.arm("prepare", "spin")
	r.cancelOnceSprung(func(ctx context.Context) error {
		_, err := r.host.LoadGraph(ctx, spreading(), host.OnDevice("faulty"))
		return err
	})
}

// cancelOnceSprung cancels a request when it has met its fault, and waits for it to say so.
func (r *faultRig) cancelOnceSprung(request func(context.Context) error) {
	ctx, cancel := context.WithCancel(r.Context())
	failed := make(chan error)
	go func() { failed <- request(ctx) }()
	eventually(r, "the fault begins", r.sprung)
	cancel()
	if err := <-failed; !errors.Is(err, context.Canceled) {
		r.Errorf("got %v", err)
	}
}

func TestARequestThatKillsTheDeviceFailsAlone(t *testing.T) {
	r := newFaultRig(t)
	m := r.load()
	finished := make(chan struct{})
	var innocent sync.WaitGroup
	for i := range 6 {
		innocent.Go(func() {
			for {
				if err := spread(t, m, float32(i)); err != nil {
					t.Error(err)
				}
				select {
				case <-finished:
					return
				default:
				}
			}
		})
	}
	for range 3 {
		err := spread(t, m, poison)
		wantError(t, err, "panic: poisoned")
		if !errors.Is(err, host.ErrDeviceDied) {
			t.Errorf("got %v", err)
		}
		r.wantAnswer(m)
	}
	close(finished)
	innocent.Wait()
	if s := r.stats(); s.Restarts > 3*5 || s.Unhealthy {
		t.Errorf("after three bad requests the device has %+v", s)
	}
}

func TestRetriesAreBounded(t *testing.T) {
	for _, c := range []struct{ place, fault, want string }{
		{"run", "crash", "gave up after 5 attempts"},
		{"prepare", "crash", "gave up after 5 attempts"},
		{"open", "crash", "the device keeps failing"},
		{"open", "refuse", "device faulty cannot start: no driver is installed"},
	} {
		r := newFaultRig(t)
		mend := r.armForGood(c.place, c.fault)
		m, err := r.host.LoadGraph(t.Context(), spreading(), host.OnDevice("faulty"))
		if err == nil {
			err = spread(t, m, 1)
		}
		wantError(t, err, c.want)
		mend()
		eventually(t, "the device starts", func() bool { return r.host.StartDevice(t.Context(), "faulty") == nil })
		r.wantAnswer(r.load())
	}
}

func TestARequestOutlastsManyKillsDuringStarts(t *testing.T) {
	r := newFaultRig(t)
	m := r.load()
	r.arm("run", "kill")
	for range 7 { // more than a crash loop takes
		r.arm("open", "kill")
	}
	r.wantAnswer(m)
	r.wantRestarts(1, "signal: killed")
}

func TestCrashesBetweenSuccessesAreNoCrashLoop(t *testing.T) {
	r := newFaultRig(t)
	m := r.load()
	for i := range 20 {
		r.arm("run", "crash")
		r.wantAnswer(m)
		r.wantRestarts(i+1, "on fire")
	}
}

func TestACrashLoopIsUnhealthyAndEndsUnaided(t *testing.T) {
	run, wait := sideBySide(t)
	defer wait()
	run("at every start", func(t *testing.T) {
		r := newFaultRig(t)
		m := r.load()
		mend := r.armForGood("open", "crash")
		r.arm("run", "crash")
		if err := spread(t, m, 1); !errors.Is(err, host.ErrUnhealthy) || !r.stats().Unhealthy {
			t.Errorf("got %v, with %+v", err, r.stats())
		}
		mend()
		eventually(t, "it is healthy with no request", func() bool { s := r.stats(); return !s.Unhealthy && s.PID != 0 })
		r.wantAnswer(m)
	})
	run("in every run", func(t *testing.T) {
		r := newFaultRig(t)
		m := r.load()
		mend := r.armForGood("run", "crash")
		const requests = 40
		errs := make([]error, requests)
		var running sync.WaitGroup
		for i := range errs {
			running.Go(func() { errs[i] = spread(t, m, 1) })
		}
		running.Wait()
		if s := r.stats(); slices.Contains(errs, nil) || !s.Unhealthy || s.Restarts >= requests/2 {
			t.Errorf("got %+v, want every request to fail, most without a restart of their own", s)
		}
		mend()
		eventually(t, "a run succeeds", func() bool { return spread(t, m, 1) == nil })
		if r.stats().Unhealthy {
			t.Error("a successful run did not end the crash loop")
		}
	})
}

func TestADeadProcessGivesItsMemoryBack(t *testing.T) {
	r := newFaultRig(t)
	m := r.load()
	for range 3 {
		r.arm("run", "kill")
		r.wantAnswer(m)
	}
	m.Close()
	eventually(t, "nothing is charged", func() bool {
		runtime.GC() // the outputs were not released
		return r.host.Stats().LimitedBytes == 0
	})
}

func TestADevicesScratchStaysBookedWhileItIsDown(t *testing.T) {
	const scratch = 1 << 20
	r := newFaultRig(t, "scratch", fmt.Sprint(scratch))
	m := r.load()
	r.armForGood("open", "crash")
	r.arm("run", "crash")
	if err := spread(t, m, 1); err == nil || r.host.Stats().LimitedBytes < scratch {
		t.Errorf("the run got %v, and %d bytes are booked", err, r.host.Stats().LimitedBytes)
	}
}
