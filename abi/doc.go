// Package abi defines what crosses the boundary between a host and a device.
//
// A [Program] is a list of primitives over numbered buffers. It holds no sizes,
// so it is sent once. A [Binding] gives one run of it every size and address.
// The reference package defines what each primitive computes.
package abi

// ProtocolVersion is the version of the device protocol: device.proto, the
// command ring and the binding.
const ProtocolVersion = 1

// Priority orders the streams of one device. Work on a stream of higher
// priority overtakes work on one of lower priority.
type Priority int32

// The priorities that a stream can have.
const (
	Low    Priority = -1
	Normal Priority = 0
	High   Priority = 1
)

// Description is what a device says of itself.
type Description struct {
	// Name is the kind of device, such as "cpu".
	Name string
	// Detail tells a person what hardware and kernels are in use.
	Detail string
	// ScratchBytes is the working memory that the device holds apart from its
	// arenas and its programs, whatever it runs.
	ScratchBytes int
	// Paced promises that every job reports progress at least once a second. The
	// host then takes a job that computes in silence for an endless loop. Otherwise
	// it takes it for a long kernel.
	Paced bool
}
