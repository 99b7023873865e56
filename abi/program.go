package abi

// Program is the work of one job: nodes that run in order. It holds no size that
// depends on an input.
type Program struct {
	Buffers []Buffer
	Nodes   []Node
}

// Space is the kind of memory that a buffer lies in.
type Space uint8

const (
	// Arena is the stream's own memory on the device. The host chooses the
	// offsets, and the contents last from one job to the next while the arena's
	// size stays the same.
	Arena Space = iota
	// Shared is a segment that the host maps too: an input, an output, or a value
	// that changes device. The place can differ on every run.
	Shared
	// Constant is a sealed segment. The bytes and the place never change, so a
	// device may keep its own form of them.
	Constant
)

// Alignment divides the byte offset of every Arena and Constant buffer. A Shared
// one may be some rows of a tensor, and is only aligned for its elements.
const Alignment = 64

// Buffer is a run of bytes that operands lie in.
type Buffer struct {
	Space Space
	// Region is the place of a Constant. Two constants with the same Segment,
	// Offset and Size are the same, in any program.
	Region Region
}

// SegmentID names a segment of shared memory. It is never 0 and never reused.
type SegmentID uint64

// Region is a run of bytes in a segment or, if Segment is 0, in the arena.
type Region struct {
	Segment      SegmentID
	Offset, Size int
	// Data is the region as this process maps it. It is nil in the arena.
	Data []byte
}

// Node applies a primitive to operands.
type Node struct {
	// Label says where in the model the node comes from, for errors and profiles.
	Label     string
	Primitive Primitive
	// Inputs are the primitive's own, followed by those of the epilogue.
	Inputs   []Operand
	Outputs  []Operand
	Epilogue []Step
	// Params is how many integer parameters a binding gives the node.
	Params int
}

// Operand is a tensor that a node reads or writes.
type Operand struct {
	// Buffer is an index into the program's buffers.
	Buffer int
	DType  DType
	Rank   int
	// Fixed is the layout if every binding gives the same one, and otherwise nil.
	// With a Constant buffer, it lets a device pack weights before the first run.
	Fixed *Layout
}

// Call is a node with everything bound: what a kernel is given.
type Call struct {
	Node    *Node
	Inputs  []View
	Outputs []View
	Params  []int
}
