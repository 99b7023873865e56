package decode

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/run/state"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// seats is a network with room for so many sequences. A step takes a second.
type seats struct {
	free int
	// The first calls of reserve and of step fail with these.
	reserveErrors, stepErrors []error
}

func pop(errs *[]error) (err error) {
	if len(*errs) > 0 {
		err, *errs = (*errs)[0], (*errs)[1:]
	}
	return err
}

func (n *seats) reserve(_ context.Context, _ *Memory, q *sequence) error {
	if err := pop(&n.reserveErrors); err != nil || q.kept != nil {
		return err
	}
	if n.free == 0 {
		return state.ErrFull
	}
	n.free, q.kept = n.free-1, true
	return nil
}

func (n *seats) release(q *sequence) {
	if q.kept != nil {
		n.free++
	}
}

func (n *seats) step(_ context.Context, _ abi.Priority, rows []row) (*value.Tensor, error) {
	time.Sleep(time.Second)
	if err := pop(&n.stepErrors); err != nil {
		return nil, err
	}
	return value.New(abi.Float32, []int{len(rows), 1})
}

func (*seats) sample(int) Tensors { return nil }
func (*seats) close()             {}

// generate runs a sequence of so many tokens.
func generate(ctx context.Context, s *Scheduler, priority abi.Priority, tokens int) error {
	return s.Run(ctx, Request{Prompt: []int{0}, Priority: priority, Next: func([]float32) (int, bool, error) {
		tokens--
		return 0, tokens > 0, nil
	}})
}

func TestUrgentSequencesOvertakeOthers(t *testing.T) {
	for name, test := range map[string]struct{ seats, others int }{"for rows": {100, MaxRows}, "for pages": {3, 3}} {
		synctest.Test(t, func(t *testing.T) {
			s, took := newScheduler(&seats{free: test.seats}, &Memory{}), make([]time.Duration, 3)
			defer s.Close()
			var callers sync.WaitGroup
			call := func(priority abi.Priority, tokens int) {
				if err := generate(t.Context(), s, priority, tokens); err != nil {
					t.Error(err)
				}
			}
			for range test.others {
				callers.Go(func() { call(0, 100) })
			}
			time.Sleep(5500 * time.Millisecond)
			start := time.Now()
			for i := range took {
				callers.Go(func() { call(1, 10); took[i] = time.Since(start) })
			}
			callers.Wait()
			if slices.Max(took) > 11*time.Second {
				t.Errorf("%s: 10 urgent steps took %v", name, took)
			}
		})
	}
}

func TestASequenceFailsOnlyIfItDoesNotFitAlone(t *testing.T) {
	short := &storage.LimitError{}
	for name, test := range map[string]struct {
		network seats
		others  int64 // the pages of other models
		want    error
	}{
		"another model has just freed its pages": {network: seats{free: 1, reserveErrors: []error{state.ErrFull}}},
		"another model has the step's memory":    {network: seats{free: 1, stepErrors: []error{short}}, others: 1},
		"the pages never fit":                    {want: state.ErrFull},
		"the step never fits":                    {network: seats{free: 1, stepErrors: []error{short, short}}, want: short},
		"the step fits after a fresh start":      {network: seats{free: 1, stepErrors: []error{short}}},
		"the pages are lost between steps":       {network: seats{free: 1, reserveErrors: []error{nil, state.ErrLost}}},
		"the pages are lost in a step":           {network: seats{free: 1, stepErrors: []error{nil, state.ErrLost}}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var memory Memory
			memory.inUse.Store(test.others)
			s := newScheduler(&test.network, &memory)
			defer s.Close()
			if err := generate(t.Context(), s, 0, 3); !errors.Is(err, test.want) {
				t.Errorf("%s: got %v, want %v", name, err, test.want)
			}
		})
	}
}

// A step on a device needs some of the host's memory too, where other models' pages may be in the way.
func TestASequenceWaitsForThePagesOfTheMemoryThatIsShort(t *testing.T) {
	ofDevice := storage.DeviceLimit("full")
	for short, want := range map[error]error{&storage.LimitError{}: nil, ofDevice: ofDevice} {
		synctest.Test(t, func(t *testing.T) {
			var host Memory
			host.inUse.Store(1)
			s := newScheduler(&seats{free: 1, stepErrors: []error{short, short, short}}, host.on(&supervisor.Device{}))
			defer s.Close()
			if err := generate(t.Context(), s, 0, 3); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		})
	}
}

func TestACancelledSequenceGivesUpItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := newScheduler(&seats{free: 1}, &Memory{}), time.Now()
		defer s.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		if err := generate(ctx, s, 0, 100); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		if err := generate(t.Context(), s, 0, 2); err != nil || time.Since(start) != 5*time.Second {
			t.Errorf("the next ended after %v with %v", time.Since(start), err)
		}
	})
}

// fragile is a network whose pages are lost whenever a step has the sequence of a high priority.
type fragile struct {
	seats
	losses, closes int
}

var errBlamed = errors.New("it keeps killing the device")

func (n *fragile) step(ctx context.Context, priority abi.Priority, rows []row) (*value.Tensor, error) {
	switch {
	case priority == 0:
		return n.seats.step(ctx, priority, rows)
	case len(rows) == 1 && n.losses >= 3: // as the supervisor would
		return nil, errBlamed
	}
	n.losses++
	return nil, state.ErrLost
}

func (n *fragile) close() { n.closes++ }

func TestASequenceThatLosesEveryonesPagesFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &fragile{seats: seats{free: 4}}
		s := newScheduler(n, &Memory{})
		defer s.Close()
		var others sync.WaitGroup
		for range 3 {
			others.Go(func() {
				if err := generate(t.Context(), s, 0, 10); err != nil {
					t.Error(err)
				}
			})
		}
		time.Sleep(2500 * time.Millisecond)
		err := generate(t.Context(), s, 1, 10)
		if others.Wait(); !errors.Is(err, errBlamed) || n.losses != 3 || n.closes != 3 || n.free != 4 {
			t.Errorf("got %v after %d losses and %d fresh starts, with %d seats free", err, n.losses, n.closes, n.free)
		}
	})
}
