package storage

import (
	"math"

	"golang.org/x/sys/unix"
)

// machineBytes is the machine's memory and swap. Linux maps far more than that, and
// then kills whoever touches it, so the refusal must be ours.
var machineBytes = func() int {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return math.MaxInt
	}
	return int(info.Totalram+info.Totalswap) * int(info.Unit)
}()
