package client

import (
	"runtime"
	"time"

	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// The watchdog counts its own ticks and reads no clock. A machine that is suspended,
// or too busy to run the host, delivers none, so that time is not held against a child.
const (
	tick = protocol.BeatInterval
	// timeoutTicks is how many ticks a counter may stand still: 2 s.
	timeoutTicks = 8
	// suspectTicks is the tick of a stall from which the process's CPU time is measured.
	suspectTicks = timeoutTicks / 2

	// idleCPU is more than a process uses in half a timeout if it only beats.
	idleCPU = 50 * time.Millisecond
	// fairCPU is enough for any process to show a sign of life.
	fairCPU = 400 * time.Millisecond
)

// awaitEvent waits for an event, for as many ticks as the watchdog would.
func awaitEvent(event <-chan struct{}) bool {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for range timeoutTicks {
		select {
		case <-event:
			return true
		case <-ticker.C:
			giveWay()
		}
	}
	return false
}

// giveWay lets a child's reply arrive before a tick counts against it. In a busy host, a
// goroutine that a timer wakes runs first, while a reply queues at each of a few hops.
func giveWay() {
	for range 4 {
		runtime.Gosched()
	}
}

// usage is what the OS says of a process.
type usage struct {
	cpu time.Duration
	// runnable is whether a thread is on a core or waits for one.
	runnable bool
	// stopped is whether a signal or a debugger has stopped the process.
	stopped bool
}

// stallTimer measures how long one counter has stood still.
type stallTimer struct {
	mark  uint64
	quiet int           // the ticks for which it has stood still, though it should move
	cpu   time.Duration // the process's, at suspectTicks
	// asleep counts the ticks since then at which the process wanted no core. One proves
	// nothing: a process that was starved may just have answered.
	asleep int
}

// expectation says whether a counter must move, and what excuses it if it does not.
type expectation int

const (
	nothingDue expectation = iota
	// dueUnlessStopped is for a process that is starting, which may wait for anything.
	dueUnlessStopped
	// dueUnlessBusy takes a process that computes to be in a long kernel.
	dueUnlessBusy
	// dueUnlessStarved excuses only a process that is denied a core.
	dueUnlessStarved
)

// expired takes a tick's reading, and reports whether the counter is overdue.
func (v *stallTimer) expired(mark uint64, expect expectation, observe func() usage) bool {
	if mark != v.mark || expect == nothingDue {
		*v = stallTimer{mark: mark}
		return false
	}
	v.quiet++
	if v.quiet < suspectTicks {
		return false
	}
	now := observe()
	if v.quiet == suspectTicks {
		v.cpu = now.cpu
	} else if !now.runnable {
		v.asleep++
	}
	blocked := v.asleep >= timeoutTicks-suspectTicks
	switch used := now.cpu - v.cpu; {
	case v.quiet < timeoutTicks:
		return false
	case now.stopped:
		return true
	case expect == dueUnlessStopped:
		return false
	case expect == dueUnlessStarved:
		return blocked || used >= fairCPU
	case used >= idleCPU:
		v.quiet, v.cpu, v.asleep = suspectTicks, now.cpu, 0
		return false
	}
	return blocked
}

// watchdog finds a process that is frozen, or hung in a call or a job.
type watchdog struct {
	device       *Device
	pulse        *shm.Pulse
	beats, calls stallTimer
	// lenient leaves hangs to the caller, and finds only a process that is stopped.
	lenient bool
}

// watch ends the device's life when its process has been reaped.
func (d *Device) watch(pulse *shm.Pulse, withWatchdog bool) {
	(&watchdog{device: d, pulse: pulse, lenient: !withWatchdog}).run()
	<-d.process.exited
	d.end(d.process.death(d.name))
}

func (w *watchdog) run() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for p := w.device.process; ; {
		select {
		case <-p.exited:
			return
		case <-ticker.C:
			if w.device.calls.Load() > w.device.answers.Load() {
				giveWay()
			}
			if p.running.Load() {
				w.check()
			}
		}
	}
}

func (w *watchdog) check() {
	p := w.device.process
	switch symptom := w.symptom(); {
	case symptom == "":
	case p.usage().stopped:
		p.killFor(errStopped)
	default:
		p.killFor(hang(symptom))
	}
}

func (w *watchdog) symptom() string {
	d := w.device
	opened, beats := d.opened.Load(), w.pulse.Beats.Load()
	ofBeats, ofCalls, ofJobs := dueUnlessBusy, nothingDue, dueUnlessBusy
	if d.paced.Load() && !w.lenient {
		ofBeats, ofJobs = dueUnlessStarved, dueUnlessStarved
	} else if w.lenient || !opened && beats == 0 {
		ofBeats = dueUnlessStopped
	}
	answers := d.answers.Load()
	if opened && d.calls.Load() > answers {
		ofCalls = dueUnlessBusy
	}
	if w.beats.expired(beats, ofBeats, d.process.usage) {
		return "its heartbeat stopped"
	}
	if w.lenient {
		return ""
	}
	if w.calls.expired(uint64(answers)+w.pulse.Progress.Load(), ofCalls, d.process.usage) {
		return "it did not answer a call"
	}
	for key := range d.streams.Range {
		s := key.(*Stream)
		state, expect, symptom := s.ring.Observe(), ofJobs, "a job made no progress"
		if !state.Busy {
			expect = nothingDue
		} else if state.Cancelled {
			expect, symptom = dueUnlessStarved, "a job that was cancelled did not stop"
		}
		if s.stall.expired(state.Progress, expect, d.process.usage) {
			return symptom
		}
	}
	return ""
}
