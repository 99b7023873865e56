package protocol

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
)

// TimingSize is the room that follows a timed job's binding, for each of its nodes.
const TimingSize = int(unsafe.Sizeof(abi.Timing{}))

// Timings returns that room as timings.
func Timings(room []byte) []abi.Timing {
	return unsafe.Slice((*abi.Timing)(unsafe.Pointer(unsafe.SliceData(room))), len(room)/TimingSize)
}
