package shm

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
)

const (
	// RingSlots is how many commands can be in flight on one stream.
	RingSlots = 8
	// RingSize is the size of a ring's segment.
	RingSize = int(unsafe.Sizeof(ring{}))
)

// The values of a ring's failed, once it is not 0.
const (
	deviceFault = 1
	dataFault   = 2
	memoryFault = 3
)

// Command asks a stream to run a program, or with Program 0 to give its arena back.
type Command struct {
	Program uint64
	// The binding: Size bytes at Offset in Segment.
	Segment      abi.SegmentID
	Offset, Size int64
}

// ring is the memory through which a host drives one stream. Command n, counting
// from 0, is in slot n mod RingSlots. What each side writes has its own cache line.
type ring struct {
	submitted atomic.Uint32
	cancelled atomic.Uint32 // set once: a cancelled stream is not used again
	toDevice  bell
	timed     atomic.Uint32 // set while the host wants timings, and has left room for them
	discards  atomic.Uint64 // how often the host had discarded pages, as of the last command
	unread    atomic.Uint64 // the bytes at the end of a job's last output that the host will not read
	_         [24]byte

	completed atomic.Uint32
	failed    atomic.Uint32 // set once, after the message: later commands are skipped
	toHost    bell
	_         [48]byte

	progress atomic.Uint64
	_        [56]byte

	commands [RingSlots]Command

	messageLen atomic.Uint32
	message    [3644]byte
}

func ringIn(s *Segment) (*ring, error) {
	if len(s.data) < RingSize || s.sealed || len(s.wakers) < deviceWakers {
		return nil, fmt.Errorf("a ring needs a writable segment of %d bytes, and the means to wake", RingSize)
	}
	return (*ring)(unsafe.Pointer(unsafe.SliceData(s.data))), nil
}
