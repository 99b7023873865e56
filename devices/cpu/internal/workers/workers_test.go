package workers

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/plugins"
)

type monitor struct {
	cancelled atomic.Bool
	advances  atomic.Int64
}

func (m *monitor) Cancelled() bool { return m.cancelled.Load() }
func (m *monitor) Advance()        { m.advances.Add(1) }

// forever is more tasks than a test lasts.
const forever = 1 << 30

func newPool(t *testing.T, workers int) *Pool {
	p := NewPool(workers, runtime.Gosched)
	t.Cleanup(func() {
		eventually(t, "every worker is free again", func() bool { return int(p.available.Load()) == workers })
		p.Close()
	})
	return p
}

func run(p *Pool, priority abi.Priority, m *monitor, tasks int, work Func) error {
	team := p.NewTeam(priority)
	defer team.End()
	if err := team.Begin(m); err != nil {
		return err
	}
	return team.For(tasks, work)
}

func TestAQuietJobWakesNoHelper(t *testing.T) {
	p := newPool(t, 3)
	team := p.NewTeam(abi.Normal)
	defer team.End()
	if err := team.Begin(&monitor{}); err != nil {
		t.Fatal(err)
	}
	for _, quiet := range []time.Duration{time.Hour, -time.Second} {
		team.WakeNoneUntil(time.Now().Add(quiet))
		var helped atomic.Bool
		err := team.For(8, Func(func(_ int, worker *Worker) {
			if worker != team.Worker() {
				helped.Store(true)
			} else if quiet < 0 {
				eventually(t, "a helper joins", helped.Load)
			} else if p.helping.Load() > 0 {
				t.Error("a helper was woken")
			}
		}))
		if err != nil {
			t.Fatal(err)
		}
	}
}

// background runs work until the test ends, or stop is called.
func background(t *testing.T, p *Pool, priority abi.Priority, work Func) (m *monitor, stop func()) {
	m, result := &monitor{}, make(chan error)
	go func() { result <- run(p, priority, m, forever, work) }()
	stop = sync.OnceFunc(func() {
		m.cancelled.Store(true)
		if err := <-result; !errors.Is(err, plugins.ErrCancelled) {
			t.Errorf("a cancelled job gave %v", err)
		}
	})
	t.Cleanup(stop)
	return m, stop
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(100 * time.Microsecond) {
		if time.Since(start) > 20*time.Second {
			t.Errorf("gave up waiting until %s", what)
			return
		}
	}
}

func TestAWorkerTakesTheTaskThatItWasToldIsNextUnlessItIsRobbed(t *testing.T) {
	for _, workers := range []int{1, 4} {
		p := newPool(t, workers)
		for tasks := range 100 {
			type turn struct{ worker, previous, next int }
			turns, told := make([]turn, tasks), 0
			if err := run(p, abi.Normal, &monitor{}, tasks, func(task int, worker *Worker) {
				turns[task] = turn{worker.Index, worker.Previous, worker.Next}
				runtime.Gosched()
			}); err != nil {
				t.Fatal(err)
			}
			for task, now := range turns {
				if now.next == -1 {
					continue
				}
				told++
				if then := turns[now.next]; then.worker == now.worker && then.previous != task {
					t.Errorf("task %d was to follow %d, and followed %d", now.next, task, then.previous)
				}
			}
			if workers == 1 && told != max(tasks-1, 0) {
				t.Errorf("%d of %d tasks knew the next", told, tasks)
			}
		}
	}
}

func TestAShareNamesTheNextTaskFromEitherEnd(t *testing.T) {
	var s share
	s.bounds.Store(3<<32 | 8)
	for _, want := range []struct {
		own        bool
		task, next int
	}{{true, 3, 4}, {false, 7, 6}, {true, 4, 5}, {false, 6, 5}, {true, 5, -1}} {
		if task, next, ok := s.claim(want.own); !ok || task != want.task || next != want.next {
			t.Errorf("claimed %d and then %d (%v), want %+v", task, next, ok, want)
		}
	}
	if task, _, ok := s.claim(true); ok {
		t.Errorf("claimed %d of an empty share", task)
	}
}

func TestEveryTaskRunsOnce(t *testing.T) {
	p := newPool(t, 5)
	for tasks := range 200 {
		done, last := make([]int, tasks), [5]int{}
		err := run(p, abi.Normal, &monitor{}, tasks, func(task int, worker *Worker) {
			if worker.Previous != -1 && worker.Previous != last[worker.Index] {
				t.Errorf("Previous is %d after task %d", worker.Previous, last[worker.Index])
			}
			done[task]++
			last[worker.Index] = task
			runtime.Gosched()
		})
		for task, times := range done {
			if times != 1 || err != nil {
				t.Fatalf("task %d of %d ran %d times, with the error %v", task, tasks, times, err)
			}
		}
	}
}

func TestEqualsTakeTurnsWithinTheWorkers(t *testing.T) {
	for workers := 1; workers <= 2; workers++ {
		p := newPool(t, workers)
		var busy atomic.Int32
		var tasks [5]atomic.Int64
		for i := range tasks {
			_, stop := background(t, p, abi.Normal, func(int, *Worker) {
				if n := int(busy.Add(1)); n > workers {
					t.Errorf("%d tasks are running in %d workers", n, workers)
				}
				tasks[i].Add(1)
				runtime.Gosched()
				busy.Add(-1)
			})
			defer stop()
		}
		for i := range 2 * len(tasks) {
			count := &tasks[i%len(tasks)]
			before := count.Load()
			eventually(t, "each job has a turn", func() bool { return count.Load() > before })
		}
	}
}

func TestHigherPriorityTakesEveryWorker(t *testing.T) {
	const workers = 3
	p := newPool(t, workers)
	var low atomic.Int64
	paused, stopPaused := background(t, p, abi.Low, func(int, *Worker) { low.Add(1) })
	background(t, p, abi.Low, func(int, *Worker) { low.Add(1) })
	eventually(t, "the low jobs run", func() bool { return low.Load() > 0 })

	var served [workers]atomic.Bool
	_, stopHigh := background(t, p, abi.High, func(_ int, worker *Worker) { served[worker.Index].Store(true) })
	for i := range served {
		eventually(t, "each worker serves the high job", served[i].Load)
	}
	before, advances := low.Load(), paused.advances.Load()
	eventually(t, "a paused job shows that it is alive", func() bool { return paused.advances.Load() > advances+1 })
	stopPaused()
	if after := low.Load(); after != before {
		t.Errorf("%d low tasks ran beside the high job", after-before)
	}
	stopHigh()
	eventually(t, "the other low job resumes", func() bool { return low.Load() > before })
}

func TestAPanicOnAnyWorkerIsAnError(t *testing.T) {
	p := newPool(t, 2)
	for culprit := range 2 {
		err := run(p, abi.Normal, &monitor{}, forever, func(_ int, worker *Worker) {
			if worker.Index == culprit {
				panic("out of glue")
			}
		})
		if err == nil || !strings.Contains(err.Error(), "out of glue") {
			t.Errorf("got %v", err)
		}
	}
}

func TestTheLeaderOutwaitsASlowHelper(t *testing.T) {
	var started, finished atomic.Bool
	err := run(newPool(t, 2), abi.Normal, &monitor{}, 2, func(_ int, worker *Worker) {
		if worker.leader.Load() != nil {
			eventually(t, "a helper comes", started.Load)
			return
		}
		if !started.Swap(true) {
			time.Sleep(20 * spinTime)
			finished.Store(true)
		}
	})
	if err != nil || !finished.Load() {
		t.Errorf("the loop returned %v before its tasks did", err)
	}
}

func TestWorkWithoutCheckpointsStillAdvances(t *testing.T) {
	team, m := newPool(t, 1).NewTeam(abi.Normal), &monitor{}
	defer team.End()
	err := errors.Join(team.Begin(m), team.Alone(func() error {
		eventually(t, "the job advances", func() bool { return m.advances.Load() > 1 })
		return nil
	}))
	if err != nil {
		t.Error(err)
	}
}
