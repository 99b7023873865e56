package shm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"testing"
	"time"
)

const peerVariable = "TENON_TEST_PEER"

// As a peer, the test binary does to each segment what the letter that comes with it says.
func TestMain(m *testing.M) {
	if os.Getenv(peerVariable) == "" {
		os.Exit(m.Run())
	}
	link, order := must(InheritedLink()), make([]byte, 1)
	for {
		_, parcel, err := link.Receive(order)
		if err != nil {
			return
		}
		s := must(Adopt(parcel))
		switch order[0] {
		case 'w':
			must(0, s.Commit(far+1))
			found := s.Bytes()[far]
			fmt.Println(s.Sealed(), found, tryWriting(s))
			s.Close()
		case 'r':
			go must(NewExecutor(s)).Serve(func(c Command) error {
				time.Sleep(time.Duration(c.Size))
				return nil
			})
		}
	}
}

// far is an offset beyond the first pages.
const far = 5 << 20

func tryWriting(s *Segment) (wrote bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { wrote = recover() == nil }()
	s.Bytes()[far]++
	return
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type peer struct {
	link    Link
	answers *bufio.Reader
}

// startPeer also checks that the peer ends when its link does.
func startPeer(t *testing.T) peer {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), peerVariable+"=1"), os.Stderr
	link, theirs, err := NewLink(cmd)
	must(0, err)
	defer theirs.Close()
	p := peer{link, bufio.NewReader(must(cmd.StdoutPipe()))}
	must(0, cmd.Start())
	t.Cleanup(func() {
		link.Close()
		defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
		if err := cmd.Wait(); err != nil {
			t.Errorf("the peer ended with %v", err)
		}
	})
	return p
}

// write returns whether the peer found s sealed, what it read, and whether it could write.
func (p peer) write(s *Segment) string {
	must(0, p.link.Send([]byte("w"), s))
	return strings.TrimSpace(must(p.answers.ReadString('\n')))
}

func TestBothProcessesSeeAReservedSegment(t *testing.T) {
	s := must(Reserve(1 << 30))
	defer s.Close()
	must(0, s.Commit(far+1))
	s.Bytes()[far] = 7
	_ = s.Discard(0, far) // Not every system can.
	if got := startPeer(t).write(s); got != "false 7 true" || s.Bytes()[far] != 8 {
		t.Errorf("the peer says %q, and left %d", got, s.Bytes()[far])
	}
}

func TestNobodyCanWriteToASealedSegment(t *testing.T) {
	filled := must(NewSealed(NewID(), far+1, func(w io.WriterAt) error {
		if _, err := w.WriteAt([]byte{1}, 2*far); err == nil {
			t.Error("wrote beyond the end")
		}
		_, err := w.WriteAt([]byte{7}, far)
		return err
	}))
	later := must(New(far + 1))
	later.Bytes()[far] = 7
	must(0, later.Seal())
	p := startPeer(t)
	for _, s := range []*Segment{filled, later} {
		if got := p.write(s); got != "true 7 false" || tryWriting(s) {
			t.Errorf("the peer says %q, and the segment has %d", got, s.Bytes()[far])
		}
		s.Close()
	}
}

func servedRing(t *testing.T) *Submitter {
	ring := must(NewSubmitter())
	t.Cleanup(ring.Close)
	must(0, startPeer(t).link.Send([]byte("r"), ring.Segment()))
	return ring
}

// The pauses lie on both sides of the time for which each end spins.
func TestNoWakeUpIsLost(t *testing.T) {
	ring := servedRing(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	pauses := []time.Duration{0, 0, 0, hostSpin, deviceSpin, time.Millisecond, 0}
	for i := range 500 {
		time.Sleep(pauses[i%len(pauses)])
		ring.Submit(Command{Size: int64(pauses[i/len(pauses)%len(pauses)])})
		if err := ring.Wait(ctx); err != nil || ctx.Err() != nil {
			t.Fatalf("command %d: %v, %v", i, err, ctx.Err())
		}
	}
}

func TestASleepingHostCanBeWokenByItself(t *testing.T) {
	ring := servedRing(t)
	ring.Submit(Command{Size: int64(time.Hour)})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := ring.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v after the deadline", err)
	}
	time.AfterFunc(20*time.Millisecond, ring.HangUp)
	if err := ring.Wait(t.Context()); !errors.Is(err, ErrHungUp) {
		t.Errorf("got %v after hanging up", err)
	}
}
