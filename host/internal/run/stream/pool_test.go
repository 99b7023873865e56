package stream

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/storage"
)

type fakeStream struct {
	priority       abi.Priority
	failed, closed bool
	trims          atomic.Int32
}

func (s *fakeStream) Usable() bool { return !s.failed }
func (s *fakeStream) Close()       { s.closed = true }

func (s *fakeStream) Trim(context.Context) error {
	s.trims.Add(1)
	return nil
}

func fakePool(bound int) *Pool[*fakeStream] {
	return NewPool(bound, storage.NewBudget(1<<30, func() {}), func(_ context.Context, p abi.Priority) (*fakeStream, error) { return &fakeStream{priority: p}, nil })
}

func borrow(t *testing.T, p *Pool[*fakeStream], priority abi.Priority) *Lease[*fakeStream] {
	t.Helper()
	l, err := p.Borrow(t.Context(), priority)
	if err != nil || l.Stream.priority != priority || l.Stream.closed {
		t.Fatalf("got %+v and %v, want an open stream of priority %d", l, err, priority)
	}
	return l
}

func TestStreamsAreKeptByPriorityWithinTheBound(t *testing.T) {
	p := fakePool(2)
	low, high := borrow(t, p, abi.Low), borrow(t, p, abi.High)
	low.Return()
	high.Return()
	again := borrow(t, p, abi.High)
	normal := borrow(t, p, abi.Normal)
	if again != high || !low.Stream.closed {
		t.Error("want the high stream lent again, and the low one to make way")
	}
	again.Return()
	p.Close()
	normal.Return()
	if _, err := p.Borrow(t.Context(), abi.Low); !errors.Is(err, ErrClosed) || !high.Stream.closed || !normal.Stream.closed {
		t.Errorf("after Close, Borrow gave %v; want ErrClosed and every stream closed", err)
	}
}

func TestAStreamThatSawAnErrorIsDestroyed(t *testing.T) {
	p := fakePool(1)
	failedInUse := borrow(t, p, abi.Normal)
	failedInUse.Stream.failed = true
	failedInUse.Return()
	failedIdle := borrow(t, p, abi.Normal)
	failedIdle.Return()
	failedIdle.Stream.failed = true
	borrow(t, p, abi.Normal)
	if !failedInUse.Stream.closed || !failedIdle.Stream.closed || p.Stats().Opened != 3 {
		t.Errorf("got %+v, want both failed streams closed and replaced", p.Stats())
	}
}

func TestTheHighestWaiterGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fakePool(1)
		held, order := borrow(t, p, abi.Normal), make(chan abi.Priority, 3)
		for _, priority := range []abi.Priority{abi.Low, abi.High, abi.Normal} {
			go func() {
				l := borrow(t, p, priority)
				order <- priority
				l.Return()
			}()
			synctest.Wait()
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := p.Borrow(ctx, abi.High); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a wait past its deadline gave %v", err)
		}
		held.Return()
		if got := [...]abi.Priority{<-order, <-order, <-order}; got != [...]abi.Priority{abi.High, abi.Normal, abi.Low} {
			t.Errorf("they went in the order %v", got)
		}
		if s := p.Stats(); s.Waits != 4 || s.Waited != 4*time.Second {
			t.Errorf("got %+v, want 4 waits of a second", s)
		}
	})
}

func TestAnIdleArenaIsGivenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fakePool(1)
		var l *Lease[*fakeStream]
		for range 5 {
			l = borrow(t, p, abi.Normal)
			l.Arena = 64
			l.Return()
			time.Sleep(idleArena * 3 / 4)
		}
		busy := l.Stream.trims.Load()
		time.Sleep(10 * idleArena)
		if busy != 0 || l.Stream.trims.Load() != 1 {
			t.Errorf("got %d trims while in use and %d in all, want 0 and 1", busy, l.Stream.trims.Load())
		}
	})
}
