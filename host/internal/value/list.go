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

// Enlist makes t, an empty tensor of the dimensions [len(items), 0], stand for the
// items, on which it takes holds of its own.
func (t *Tensor) Enlist(items Sequence) {
	t.DType, t.List = ListDType, &List{items: Clone(items).(Sequence)}
	t.List.retain()
}

// EnlistAppended is Enlist for the items of another list and then one more.
func (t *Tensor) EnlistAppended(other *Tensor, item Value) {
	l := other.List
	if length := other.Dims[0]; length < len(l.items) { // a longer sequence has the place
		t.Enlist(append(l.prefix(length), item))
		return
	}
	l.items = append(l.items, Clone(item))
	t.DType, t.List = ListDType, l
	l.retain()
}

// Items returns the items of a sequence in either form, without holds on them.
func Items(v Value) (Sequence, bool) {
	if t, ok := v.(*Tensor); ok && t.List != nil {
		return t.List.prefix(t.Dims[0]), true
	}
	items, ok := v.(Sequence)
	return items, ok
}
