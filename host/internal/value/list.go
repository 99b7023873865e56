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
	// keys and table, unless nil, stand for a [Dict] for each row of table. The items are made on demand.
	keys, table *Tensor
	refs        atomic.Int64
}

func (l *List) retain() {
	if l != nil {
		l.refs.Add(1)
	}
}

func (l *List) release() {
	if l != nil && l.refs.Add(-1) == 0 {
		Release(l.items...)
		if l.table != nil {
			Release(l.keys, l.table)
		}
	}
}

// prefix returns the first items, which the caller must not change.
func (l *List) prefix(length int) Sequence { return slices.Clip(l.all()[:length]) }

func (l *List) all() Sequence {
	if l.table != nil {
		row := l.table.firstRow()
		for i := range l.table.Dims[0] {
			values := row.moved(i * row.Len())
			l.items = append(l.items, Dict{Keys: l.keys.Clone(), Values: values.Clone()})
		}
		Release(l.keys, l.table)
		l.keys, l.table = nil, nil
	}
	return l.items
}

// EnlistZipped is Enlist for a [Dict] from keys to each row of a matrix, whose elements take whole bytes.
func (t *Tensor) EnlistZipped(keys, table *Tensor) {
	t.DType, t.List = ListDType, &List{keys: keys.Clone(), table: table.Clone()}
	t.List.retain()
}

// ZippedHandles returns the keys and the values of each dictionary of a list from [Tensor.EnlistZipped].
// It reports false for any other tensor, and once the list's items have been made.
func (t *Tensor) ZippedHandles() (keys, values []Handle, ok bool) {
	if t.List == nil || t.List.table == nil {
		return nil, nil, false
	}
	row := t.List.table.firstRow()
	return newHandles(t.List.keys, t.Dims[0], 0), newHandles(&row, t.Dims[0], row.Len()), true
}

// firstRow returns the first index of t's first axis, without that axis. It takes no hold.
func (t *Tensor) firstRow() Tensor {
	return Tensor{DType: t.DType, Dims: t.Dims[1:], Block: t.Block, Offset: t.Offset, Strings: t.Strings}
}

// moved returns a tensor like t that starts so many elements later. It takes no hold.
func (t *Tensor) moved(elements int) Tensor {
	moved := Tensor{DType: t.DType, Dims: t.Dims, Block: t.Block, Offset: t.Offset + Stored(t.DType).Size(elements)}
	if t.Strings != nil {
		moved.Strings = t.Strings[elements:][:t.Len()]
	}
	return moved
}

// Enlist makes t, an empty tensor of the dimensions [len(items), 0], stand for the
// items, on which it takes holds of its own.
func (t *Tensor) Enlist(items Sequence) {
	t.DType, t.List = ListDType, &List{items: Clone(items).(Sequence)}
	t.List.retain()
}

// EnlistAppended is Enlist for the items of another list and then one more.
func (t *Tensor) EnlistAppended(other *Tensor, item Value) {
	l := other.List
	if length := other.Dims[0]; length < len(l.all()) { // a longer sequence has the place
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
