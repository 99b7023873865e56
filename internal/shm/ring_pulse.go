package shm

import (
	"errors"
	"sync/atomic"
	"unsafe"
)

// PulseSize is the size of a pulse's segment.
const PulseSize = int(unsafe.Sizeof(Pulse{}))

// Pulse is the memory in which a device's process shows that it lives.
type Pulse struct {
	// Beats is raised at a steady rate, whatever the device is doing.
	Beats atomic.Uint64
	// Progress is raised by an RPC that is slow but moving.
	Progress atomic.Uint64
}

// PulseIn returns the pulse that lies in a segment.
func PulseIn(s *Segment) (*Pulse, error) {
	if len(s.Bytes()) < PulseSize || s.Sealed() {
		return nil, errors.New("the pulse's segment is too small, or read-only")
	}
	return (*Pulse)(unsafe.Pointer(unsafe.SliceData(s.Bytes()))), nil
}
