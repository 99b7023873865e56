package client

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenon-runtime/tenon/internal/shm"
)

func TestWhenASilentCounterIsOverdue(t *testing.T) {
	const never = -1
	// share is the part of a core that the process gets.
	for _, c := range []struct {
		name   string
		expect expectation
		state  usage
		share  float64
		ticks  int
	}{
		{"idle", nothingDue, usage{stopped: true}, 0, never},
		{"waiting while it starts", dueUnlessStopped, usage{}, 0, never},
		{"stopped while it starts", dueUnlessStopped, usage{stopped: true}, 0, timeoutTicks},
		{"blocked", dueUnlessBusy, usage{}, 0.01, timeoutTicks},
		{"in a long kernel", dueUnlessBusy, usage{runnable: true}, 1, never},
		{"in a long kernel that often waits", dueUnlessBusy, usage{}, 0.2, never},
		{"in a long kernel, and starved", dueUnlessBusy, usage{runnable: true}, 0.01, never},
		{"paced and blocked", dueUnlessStarved, usage{}, 0, timeoutTicks},
		{"paced and looping", dueUnlessStarved, usage{runnable: true}, 1, timeoutTicks},
		{"paced and looping on a busy machine", dueUnlessStarved, usage{runnable: true}, 0.1, suspectTicks + 16},
		{"paced and denied a core", dueUnlessStarved, usage{runnable: true}, 0, never},
	} {
		var v stallTimer
		got := never
		for i := 1; i <= 1000 && got == never; i++ {
			c.state.cpu += time.Duration(c.share * float64(tick))
			if v.expired(0, c.expect, func() usage { return c.state }) {
				got = i
			}
		}
		if got != c.ticks {
			t.Errorf("%s: overdue after %d ticks, want %d", c.name, got, c.ticks)
		}
	}
}

func TestAProcessThatWasStarvedHasTimeForItsAnswerToArrive(t *testing.T) {
	for _, expect := range []expectation{dueUnlessBusy, dueUnlessStarved} {
		const starved = 3 * timeoutTicks
		var v stallTimer
		ticks := 1
		for !v.expired(0, expect, func() usage { return usage{runnable: ticks <= starved} }) {
			ticks++
		}
		if want := starved + timeoutTicks - suspectTicks; ticks != want {
			t.Errorf("overdue after %d ticks, want %d", ticks, want)
		}
	}
}

func TestAnyProgressRestartsTheCount(t *testing.T) {
	var v stallTimer
	for i := range 100 {
		if v.expired(uint64(1+i/timeoutTicks), dueUnlessStarved, func() usage { return usage{} }) {
			t.Fatalf("overdue at tick %d", i)
		}
	}
}

func TestAProcessThatIsSlowToExitKeepsItsOwnStatus(t *testing.T) {
	for exit, condemned := range map[time.Duration]bool{(timeoutTicks - 1) * tick: false, (timeoutTicks + 1) * tick: true} {
		synctest.Test(t, func(t *testing.T) {
			d := newDevice("mine", shm.Link{}, nil, &process{})
			time.AfterFunc(exit, func() { d.end(ErrDied) })
			if err := d.lose(); !errors.Is(err, ErrDied) || (d.process.killReason.Load() != nil) != condemned {
				t.Errorf("an exit that took %v gave %v, want it condemned: %v", exit, err, condemned)
			}
		})
	}
}
