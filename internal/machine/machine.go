// Package machine reports how much memory and CPU this process may use: what the
// machine has, or less where a container limits it. Package storage sizes the default
// memory limit by it, and the CPU device its threads.
package machine

import (
	"math"
	"os"
	"runtime"
	"sync"
)

// Memory returns the bytes of RAM that the process may use, and those of swap. If the OS
// does not say, ram is [math.MaxInt].
func Memory() (ram, swap int) { return memory() }

var memory = sync.OnceValues(func() (int, int) {
	ram, swap := installedMemory()
	if limit := cgroupMemory(); limit < float64(ram) {
		ram = int(limit)
	}
	return ram, swap
})

// Threads returns how many threads can compute at once without being throttled, or
// GOMAXPROCS if the environment sets it. The first call fixes the answer.
func Threads() int { return threads() }

var threads = sync.OnceValue(func() int {
	if os.Getenv("GOMAXPROCS") != "" {
		return runtime.GOMAXPROCS(0)
	}
	return threadsFor(runtime.GOMAXPROCS(0), cgroupCPUs())
})

// threadsFor rounds a quota down. Go rounds it up, and to at least 2, which suits
// goroutines that mostly wait. Threads that spin would spend the quota early in each
// period, and then all stand still.
func threadsFor(procs int, quota float64) int {
	return int(max(1, math.Min(float64(procs), quota)))
}
