package kernels

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

// Tensor is an operand in the GPU's memory. Its layout has no offset: Address is that of the
// first element.
type Tensor struct {
	Address driver.Address
	DType   abi.DType
	abi.Layout
	// coding is set for quantised weights, whose layout then gives only their size.
	coding *coding
	// inLines is set likewise for bytes that lie transposed, in whole runs.
	inLines bool
}

// Extent returns the elements of its buffer that a layout can touch, from the first up to but
// not including the end.
func Extent(l abi.Layout) (first, end int) {
	if l.Len() == 0 {
		return 0, 0
	}
	first, end = l.Offset, l.Offset+1
	for axis, stride := range l.Strides {
		reach := stride * (l.Dims[axis] - 1)
		first, end = first+min(reach, 0), end+max(reach, 0)
	}
	return first, end
}

// maxElements keeps indices within 32 bits, with room for threads that overshoot the end.
const maxElements = math.MaxInt32 - 1<<16

func (t Tensor) fits() bool {
	first, end := Extent(t.Layout)
	return max(t.Len(), end-first) <= maxElements
}

// permuted returns the layout whose axes are those of l in the given order.
func permuted(l abi.Layout, order []int) abi.Layout {
	p := abi.Layout{Offset: l.Offset, Dims: make([]int, len(order)), Strides: make([]int, len(order))}
	for i, axis := range order {
		p.Dims[i], p.Strides[i] = l.Dims[axis], l.Strides[axis]
	}
	return p
}

// transposed swaps the last two axes.
func (t Tensor) transposed() Tensor {
	t = t.with(slices.Clone(t.Dims), slices.Clone(t.Strides))
	slices.Reverse(t.Dims[len(t.Dims)-2:])
	slices.Reverse(t.Strides[len(t.Dims)-2:])
	return t
}

// stride is 0 for an axis of size 1, whose stride in a layout may be anything.
func (t Tensor) stride(axis int) int32 {
	if t.Dims[axis] <= 1 {
		return 0
	}
	return int32(t.Strides[axis])
}

// merged returns the one stride that walks the axes in [from, to), if there is one.
func (t Tensor) merged(from, to int) (stride int32, ok bool) {
	size := 1
	for axis := to - 1; axis >= from; axis-- {
		switch {
		case size == 1:
			stride = t.stride(axis)
		case t.Dims[axis] > 1 && t.Strides[axis] != int(stride)*size:
			return 0, false
		}
		size *= t.Dims[axis]
	}
	return stride, true
}

// heads sees t as [batch, position, head, feature]. The first of those may be missing.
func (t Tensor) heads() heads {
	last := len(t.Dims) - 1
	h := heads{data: t.Address, position: t.stride(last - 2), head: t.stride(last - 1), feature: t.stride(last)}
	if last == 3 {
		h.batch = t.stride(0)
	}
	return h
}

// indices sees t as a list along its last axis.
func (t Tensor) indices() indices { return indices{t.Address, t.stride(len(t.Dims) - 1)} }

// asBits returns t as integers of the same width, for a kernel that only moves them.
func (t Tensor) asBits() Tensor {
	t.DType = map[int]abi.DType{8: abi.Uint8, 16: abi.Uint16, 32: abi.Uint32, 64: abi.Int64}[t.DType.Bits()]
	return t
}

func (t Tensor) with(dims, strides []int) Tensor {
	t.Layout = abi.Layout{Dims: dims, Strides: strides}
	return t
}

// walkOver merges the axes along which all the tensors, which have the same dimensions, run on
// evenly. It returns the sizes that are left, the fastest first, and each tensor's strides.
func walkOver(tensors ...Tensor) (dims []int, operands []strided) {
	for _, t := range tensors {
		operands = append(operands, strided{data: t.Address, dtype: int32(t.DType)})
	}
	for axis, size := range slices.Backward(tensors[0].Dims) {
		last := len(dims) - 1
		continues := last >= 0
		for i := 0; continues && i < len(tensors); i++ {
			continues = tensors[i].Strides[axis] == int(operands[i].strides[last])*dims[last]
		}
		switch {
		case size == 1:
		case continues:
			dims[last] *= size
		default:
			dims = append(dims, size)
			for i, t := range tensors {
				operands[i].strides[last+1] = t.stride(axis)
			}
		}
	}
	if len(dims) == 0 {
		dims = []int{1}
	}
	return dims, operands
}

func newWalk(dims []int) walk {
	w := walk{count: int32(product(dims)), rank: int32(len(dims))}
	for axis, size := range dims {
		w.dims[axis] = dividing(size)
	}
	return w
}

func product(dims []int) int { return abi.Layout{Dims: dims}.Len() }

// rowsOf sees dimensions as a matrix whose rows lie along the last axis.
func rowsOf(dims []int) (rows, columns int) {
	last := max(len(dims)-1, 0)
	return product(dims[:last]), product(dims[last:])
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }
