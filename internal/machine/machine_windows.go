package machine

import (
	"math"
	"unsafe"

	"golang.org/x/sys/windows"
)

// installedMemory puts no bound on swap, since Windows itself refuses what it cannot back.
func installedMemory() (ram, swap int) {
	var status struct { // MEMORYSTATUSEX
		length, _ uint32
		physical  uint64
		_         [6]uint64
	}
	status.length = uint32(unsafe.Sizeof(status))
	if ok, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx").Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return math.MaxInt, 0
	}
	return int(status.physical), math.MaxInt - int(status.physical)
}
