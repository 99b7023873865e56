package machine

import (
	"math"

	"golang.org/x/sys/unix"
)

// installedMemory puts no bound on swap, which macOS grows as it needs.
func installedMemory() (ram, swap int) {
	size, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return math.MaxInt, 0
	}
	return int(size), math.MaxInt - int(size)
}
