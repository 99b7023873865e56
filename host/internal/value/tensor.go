// Package value is what a run passes around: tensors in shared storage, and the
// sequences and dictionaries that hold them. Each tensor has one owner, who
// releases it. Package tensor wraps them for users, who need not.
package value

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Tensor is dense elements in a block, to which it holds one reference.
type Tensor struct {
	DType abi.DType
	// Dims is never changed, so clones share it.
	Dims  []int
	Block *storage.Block
	// Offset is where in the block the elements start, in bytes.
	Offset int
	// Strings are the elements of a String tensor. Its block holds their keys.
	Strings []string
	// List has the items of a tensor of [ListDType], which holds one reference to it.
	List *List
	// Resident is nil unless devices may hold the elements between runs. The tensor has one reference to it.
	Resident Resident
}

// Resident ties a variable or a state to the devices' own memory. Package exec has the rest of its methods.
type Resident interface {
	Retain()
	Release()
}

// SizeOf returns the number of bytes of a tensor, or an error if none can exist.
func SizeOf(dtype abi.DType, dims []int) (int, error) {
	if !dtype.Valid() {
		return 0, fmt.Errorf("%v is not a supported element type", dtype)
	}
	count, err := abi.Count(dims)
	return Stored(dtype).Size(count), err
}

// New returns a tensor with arbitrary contents.
func New(dtype abi.DType, dims []int) (*Tensor, error) {
	size, err := SizeOf(dtype, dims)
	if err != nil {
		return nil, err
	}
	block, err := storage.Alloc(size)
	if err != nil {
		return nil, err
	}
	return &Tensor{DType: dtype, Dims: slices.Clone(dims), Block: block}, nil
}

// Len is the number of elements.
func (t *Tensor) Len() int { return abi.Layout{Dims: t.Dims}.Len() }

// Size is the number of bytes.
func (t *Tensor) Size() int { return Stored(t.DType).Size(t.Len()) }

// Bytes is the elements' memory, which is valid until Release.
func (t *Tensor) Bytes() []byte {
	end := t.Offset + t.Size()
	return t.Block.Bytes()[t.Offset:end:end]
}

// ClearSpareBits zeroes what packed elements leave of the last byte. Whoever has just had a
// tensor written calls it, or those bits would show what the memory held before.
func (t *Tensor) ClearSpareBits() {
	if used := t.Len() * Stored(t.DType).Bits() % 8; used != 0 {
		t.Bytes()[t.Size()-1] &= 1<<used - 1
	}
}

// View is the tensor as a kernel takes it.
func (t *Tensor) View() abi.View {
	return abi.View{DType: Stored(t.DType), Data: t.Bytes(), Layout: abi.Dense(t.Dims...)}
}

// Region is the tensor's place, as a device is told it.
func (t *Tensor) Region() abi.Region {
	r := t.Block.Region()
	r.Offset, r.Size = r.Offset+t.Offset, t.Size()
	return r
}

// Clone returns another owner's hold on the same bytes.
func (t *Tensor) Clone() *Tensor {
	clone := *t
	clone.Block.Retain()
	clone.List.retain()
	if t.Resident != nil {
		t.Resident.Retain()
	}
	return &clone
}

// Rows returns a hold on a range of the first axis, without a copy.
func (t *Tensor) Rows(from, to int) (*Tensor, error) {
	rowLen := abi.Layout{Dims: t.Dims[1:]}.Len()
	start := from * rowLen * Stored(t.DType).Bits()
	if start%8 != 0 {
		return nil, fmt.Errorf("row %d of %v does not start on a byte", from, t)
	}
	rows := t.Clone()
	rows.Dims = append([]int{to - from}, t.Dims[1:]...)
	rows.Offset += start / 8
	if t.DType == abi.String {
		rows.Strings = t.Strings[from*rowLen : to*rowLen]
	}
	return rows, nil
}

// Release lets go of the bytes. Doing so again does nothing.
func (t *Tensor) Release() {
	if t.Block != nil {
		t.Block.Release()
		t.List.release()
		t.Block = nil
		t.dropResident()
	}
}

func (t *Tensor) dropResident() {
	if t.Resident != nil {
		t.Resident.Release()
		t.Resident = nil
	}
}

func (t *Tensor) String() string { return Describe(t.DType, t.Dims) }

// Describe writes a dtype and dimensions as in "float32[1, 384]".
func Describe(dtype abi.DType, dims []int) string {
	text := fmt.Append(nil, dtype, "[")
	for i, d := range dims {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = fmt.Append(text, d)
	}
	return string(text) + "]"
}
