package value

import (
	"slices"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
)

// ListDType marks a tensor that stands for a sequence whose items only the host
// sees. It has the dimensions [length, 0], so it passes through a stage like any
// tensor, and no compilation depends on its length or on its items.
const ListDType abi.DType = 0xFC

// List holds the items of such sequences. Each of them is a prefix of the list, so
// appending to the longest copies nothing. Only one run ever sees a list.
type List struct {
	items Sequence
	refs  atomic.Int64
}

func (l *List) retain() {
	if l != nil {
		l.refs.Add(1)
	}
}

func (l *List) release() {
	if l != nil && l.refs.Add(-1) == 0 {
		Release(l.items...)
	}
}

// prefix returns the first items, which the caller must not change.
func (l *List) prefix(length int) Sequence { return slices.Clip(l.items[:length]) }
