// Package plugins is the kit for writing a Tenon device: implement [Device] and
// call [Serve] from main.
//
// Serve does the handshake, maps shared memory, reads the command rings and checks
// each binding, so a device sees only programs and jobs whose operands are in bounds.
package plugins

import (
	"errors"

	"github.com/tenon-runtime/tenon/abi"
)

// Device runs programs. Its methods may be called concurrently.
type Device interface {
	// Describe says what the device is.
	Describe() abi.Description
	// Supports returns nil if the device can run the node at every size, and
	// otherwise the reason that it cannot.
	Supports(node *abi.Node) error
	// Attach tells the device of a segment before any program or job uses it, so
	// that it can register the memory for transfers. Most devices do nothing.
	Attach(id abi.SegmentID, memory []byte) error
	// Detach tells the device that a segment is about to be unmapped.
	Detach(id abi.SegmentID)
	// Prepare readies a program of supported nodes. This is the time to pack or
	// upload constants, which programs should share where they can.
	Prepare(program *abi.Program) (Program, error)
	// OpenStream makes a stream.
	OpenStream(priority abi.Priority) (Stream, error)
	// Close is called last, after every stream has closed.
	Close() error
}

// Program is a device's own form of an [abi.Program]. Several streams may run it
// at once.
type Program interface {
	// HostBytes is how much of the machine's memory preparing it took, not
	// counting what it shares with earlier programs.
	HostBytes() int
	// Release frees it. No job is running it, and none will.
	Release()
}

// Stream runs jobs one after another, and owns the arena that they use. Its
// methods are all called from one goroutine, which is locked to its thread.
type Stream interface {
	// Run returns when the job's outputs are written, or when the device has
	// stopped touching its buffers. It grows the arena if the job needs more, and
	// should otherwise allocate nothing. An error that comes of the job's values
	// should be or wrap an [abi.DataError].
	Run(job *Job) error
	// Trim gives the arena back.
	Trim()
	// Close frees the stream.
	Close() error
}

// Job is one run of a program. It is valid until [Stream.Run] returns.
type Job struct {
	Program Program
	Binding *abi.Binding
	Monitor Monitor
	// Timings is nil unless the host is profiling. It then has a zero entry for each
	// node, which the device may fill.
	Timings []abi.Timing
	// Discards changes whenever the host has given pages of its segments back to the
	// OS. Pages that a driver pinned before then may no longer be the host's.
	Discards uint64
	// Unread is how many bytes the host will not read, at the end of the buffer that
	// the last node writes. A device that copies its outputs may leave those out.
	Unread int
}

// Monitor is a running job's link to the host. Any goroutine may call it.
type Monitor interface {
	// Cancelled reports whether the host has lost interest, in which case Run
	// should soon return [ErrCancelled]. It costs one load.
	Cancelled() bool
	// Advance tells the host that the job is moving. The host takes a job that neither
	// computes nor calls this for two seconds to be hung, and restarts the device.
	Advance()
}

// ErrCancelled is what [Stream.Run] returns for a job that it gave up.
var ErrCancelled = errors.New("cancelled")

// Settings is what the host's config says about a device.
type Settings struct {
	// Threads is how many threads should compute. With 0, the device chooses.
	Threads int
	// Options are the device's own settings. It should refuse one it does not know.
	Options map[string]string
	// Advance is [Monitor.Advance] for the methods of [Device]. The host takes one
	// that neither computes nor calls this for two seconds to be hung.
	Advance func()
}
