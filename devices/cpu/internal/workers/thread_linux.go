package workers

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/abi"
)

// RankThread suits the calling thread to leading jobs of a priority.
//
// A job cannot ask for a seat until its thread runs, and with every core busy that may
// take milliseconds. Since 6.12, Linux lets a woken thread go at once before one that has
// asked for a longer slice. The threads' shares of the cores stay as they were.
func RankThread(priority abi.Priority) {
	slice, ok := map[abi.Priority]time.Duration{abi.Low: 20 * time.Millisecond, abi.High: 500 * time.Microsecond}[priority]
	if attributes, err := unix.SchedGetAttr(0, 0); ok && err == nil && attributes.Policy == unix.SCHED_NORMAL {
		attributes.Runtime = uint64(slice)
		_ = unix.SchedSetAttr(0, attributes, 0) // it is only a help
	}
}
