package abi

// The primitives that move or make elements. They serve every dtype of fixed width.

func init() { define(Copy{}, Gather{}, GatherElements{}, Scatter{}, Append{}, Literal{}, Iota{}) }

// Copy stores its input in its output. The two have the same dimensions, and
// both have any strides, so it serves transpose, slice, expand, concat and pad.
type Copy struct{}

// Gather takes (data, indices) and picks whole slices along an axis of data. The
// output has the dimensions of data, with those of the Int64 indices in place of
// Axis. A negative index counts from the end; one out of range is an error.
type Gather struct {
	Axis int `json:"axis"`
}

// GatherElements takes (data, indices) of one rank and picks single elements: the
// output at i is data at i, with indices[i] in place of i[Axis]. The output has
// the dimensions of indices, which are as for [Gather].
type GatherElements struct {
	Axis int `json:"axis"`
}

// Scatter takes (data, indices, updates) of one rank and any strides, and undoes
// [GatherElements]. The output is a copy of data. Each updates[i] in turn goes to i,
// with indices[i] in place of i[Axis]. updates has the dimensions of indices.
type Scatter struct {
	Axis int `json:"axis"`
	// Func, if set, is Add, Mul, Min or Max, and joins an update to what is there.
	Func Func `json:"func,omitempty"`
}

// Append extends a cache of keys or values, whose sequences differ in length. It takes
// old [B, H, P, D], fresh [B, H, N, D] and the Int64 kept [B], and gives [B, H, C, D].
// Each head of batch b has the first kept[b] rows of old, then those of fresh, then
// zero bits. A count that is negative, or above P or C − N, is an error.
type Append struct{}

// Literal has no input. It stores the node's parameters as Int64 elements.
type Literal struct{}

// Iota has no input. It stores the Int64 elements 0, 1, 2 and so on.
type Iota struct{}

func (Copy) traits() Traits           { return Strided }
func (Gather) traits() Traits         { return 0 }
func (GatherElements) traits() Traits { return 0 }
func (Scatter) traits() Traits        { return Strided }
func (Append) traits() Traits         { return 0 }
func (Literal) traits() Traits        { return 0 }
func (Iota) traits() Traits           { return 0 }
