package client

import (
	"time"

	"github.com/prometheus/procfs"
)

// usageOf reads /proc. What cannot be read, as for a process that has just ended, is left at zero.
func usageOf(pid int) (u usage) {
	if process, err := procfs.NewProc(pid); err == nil {
		stat, _ := process.Stat()
		u.cpu = time.Duration(stat.CPUTime() * float64(time.Second))
	}
	threads, _ := procfs.AllThreads(pid)
	for _, thread := range threads {
		stat, _ := thread.Stat()
		u.runnable = u.runnable || stat.State == "R"
		u.stopped = u.stopped || stat.State == "T"
	}
	return u
}
