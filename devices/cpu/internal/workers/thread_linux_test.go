package workers

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/abi"
)

func TestUrgentThreadsHaveShorterSlices(t *testing.T) {
	ranked := func(priority abi.Priority) *unix.SchedAttr {
		result := make(chan *unix.SchedAttr)
		go func() {
			runtime.LockOSThread() // so that the thread ends with the goroutine
			RankThread(priority)
			attributes, _ := unix.SchedGetAttr(0, 0)
			result <- attributes
		}()
		return <-result
	}
	normal, low, high := ranked(abi.Normal), ranked(abi.Low), ranked(abi.High)
	if normal == nil || normal.Policy != unix.SCHED_NORMAL || normal.Runtime == 0 {
		t.Skip("this kernel gives threads no slices of their own")
	}
	if high.Runtime >= low.Runtime || high.Nice != normal.Nice || low.Nice != normal.Nice {
		t.Errorf("got %+v for high, %+v for normal and %+v for low", high, normal, low)
	}
}
