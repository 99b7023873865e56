// Package jobs is the GC planner. It takes a graph from package compile, cuts it into jobs
// and gives every buffer a lifetime. For each input shape, package exec has it give every
// buffer an offset.
//
// [New] does all that does not depend on sizes, once. [Schedule.Bind] does the rest, and
// is cheap enough for a decoder that meets a new shape at every token.
package jobs

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/placement"
)

// Schedule is one stage of a run. It keeps no part of the graph but its expressions,
// and is safe for concurrent use.
type Schedule struct {
	Jobs []*Job
	// Devices are those that have work, sorted by name.
	Devices []string
	Outputs []Output
	// Updated are the inputs that the stage writes to.
	Updated []int

	dims    *dim.Table
	symbols []ir.Symbol
	inputs  int
	// results are the buffers that a run allocates and hands to its caller.
	results []*buffer
	// arenas has one for each device, and then the one that the devices share.
	arenas []*arena
	// unshared is every arena buffer, as it would be if nothing were reused.
	unshared []*buffer
	bindings bindingCache
	// refusals has nil for sizes that break a guard, since runs try one variant after another.
	// They are kept apart so as not to push out bindings, which cost far more to make.
	refusals bindingCache
}

// Job is a run of primitives on one device.
type Job struct {
	Name, Device string
	// Reason says why Device is not the one that was asked for, if it is not.
	Reason string
	// DeviceIndex is Device's place in [Schedule.Devices], if the program has any node.
	DeviceIndex int
	Program     abi.Program
	// Keep names the tensors that outlive the job, because a later job reads them or
	// the plan returns them. Free names those that it is the last to need.
	Keep, Free []string
	// Supplied are the program's buffers whose place differs from run to run.
	Supplied []Supplied

	buffers []*buffer
	// words are the part of the job's binding that follows the buffers.
	words []dim.Expr
	steps []Step
}

// EndsWith reports whether the job's last node writes to a place.
func (j *Job) EndsWith(place int) bool {
	nodes := j.Program.Nodes
	return len(nodes) > 0 && slices.Contains(j.Supplied, Supplied{place, nodes[len(nodes)-1].Outputs[0].Buffer})
}

// Supplied ties a buffer of a program to one of a run's places: its inputs, then its
// results, then its shared arena.
type Supplied struct {
	Place  int
	buffer int
}

// Output is a tensor that the stage returns.
type Output struct {
	DType abi.DType
	// Place is what holds its bytes, counting the inputs and then the results. Two
	// outputs may share a place, as may an output and an input.
	Place int

	dims []dim.Expr
}

// Options are the planner's settings, and what it needs from the host.
type Options struct {
	// Poison overwrites each buffer as it is freed. NoGC frees none.
	Poison, NoGC bool
	// Inputs is how many inputs the graph has, unused ones included.
	Inputs int
	// Share puts constants in sealed shared memory, and says where each lies.
	Share func([]*ir.Constant) ([]abi.Region, error)
}

// kind is where a buffer's bytes come from.
type kind uint8

const (
	inArena kind = iota
	input
	result
	constant
)

// buffer is the memory of one value, which its views share.
type buffer struct {
	kind  kind
	label string
	dtype abi.DType
	count dim.Expr
	// index is that of an input, of a result, or of a buffer in its arena.
	index  int
	arena  *arena
	region abi.Region // of a constant

	// It is written at the first step, and read for the last time at the last.
	first, last int
	lastJob     int
	device      string // "" if more than one uses it
	// reused is the buffer whose memory this one takes over, by being written in place.
	reused *buffer
}

func (b *buffer) size(values dim.Values) int { return b.dtype.Size(values.Of(b.count)) }

// memory returns the buffer that owns b's bytes.
func (b *buffer) memory() *buffer {
	if b.reused != nil {
		return b.reused
	}
	return b
}

// arena is memory whose buffers the planner places.
type arena struct {
	name    string
	buffers []*buffer
	problem *placement.Problem
	order   placement.Order
	keepAll bool // the GC is off
}
