package client

import (
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
)

// A timer's goroutine runs at once, but one that the network wakes joins the queue.
func TestAHostThatIsSlowToReadAnAnswerBlamesNobody(t *testing.T) {
	d, err := startScript(t, `exec "$1"`, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var over atomic.Bool
	var crowd sync.WaitGroup
	defer crowd.Wait()
	defer over.Store(true)
	for range 320 {
		crowd.Go(func() {
			for nap := syscall.NsecToTimespec(int64(10 * time.Millisecond)); !over.Load(); runtime.Gosched() {
				// A raw call keeps other goroutines waiting as computing would, but leaves the core free.
				_, _, _ = syscall.RawSyscall(syscall.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&nap)), 0, 0)
			}
		})
	}
	if _, err := d.Prepare(&abi.Program{}); err != nil || d.Err() != nil {
		t.Error(err, d.Err())
	}
}
