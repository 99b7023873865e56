// Package rows follows the batch of a micro-batched run from its inputs to its outputs. That
// tells an axis that is the batch from one that only happens to be as long as a slice.
package rows

import "github.com/tenon-runtime/tenon/host/internal/value"

// Link is how the length of an axis is tied to the number of rows in a slice. A length
// that is made from several has the greatest of their links.
type Link uint8

// The links, from the weakest.
const (
	None Link = iota
	// Unknown is for a length that data, or a step of the host, has chosen.
	Unknown
	Follows
)

// Trace has a link for each axis of the tensors that one slice has met so far.
type Trace struct {
	// Fixed is set once a job takes only one size of batch, which any number may then be.
	Fixed bool
	links map[*value.Tensor][]Link
}

// Start adds an argument of the run, whose first axis is the batch if it is split.
func (t *Trace) Start(arg value.Value, split bool) {
	for _, leaf := range value.Leaves[*value.Tensor](nil, arg) {
		links := make([]Link, len(leaf.Dims))
		if split {
			links[0] = Follows
		}
		t.Add(leaf, links)
	}
}

// Add notes the link of each axis of a tensor.
func (t *Trace) Add(tensor *value.Tensor, links []Link) {
	if t.links == nil {
		t.links = map[*value.Tensor][]Link{}
	}
	t.links[tensor] = links
}

// Of returns the link of an axis, which is Unknown if the tensor was not traced.
func (t *Trace) Of(tensor *value.Tensor, axis int) Link {
	links := t.links[tensor]
	if axis >= len(links) || links[axis] == None && t.Fixed {
		return Unknown
	}
	return links[axis]
}
