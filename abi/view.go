package abi

import (
	"fmt"
	"math/bits"
	"unsafe"
)

// MaxElements bounds the number of elements in a tensor, and so each of its
// dimensions. It leaves room to compute any size in bits without overflow.
const MaxElements = 1 << 48

// Count returns the number of elements in a tensor of the given dimensions, or
// an error if no such tensor can exist.
func Count(dims []int) (int, error) {
	nonzero, empty := uint64(1), false
	for _, d := range dims {
		if d < 0 {
			return 0, fmt.Errorf("shape %v has a negative dimension", dims)
		}
		empty = empty || d == 0
		high, low := bits.Mul64(nonzero, uint64(max(d, 1)))
		if high != 0 || low > MaxElements {
			return 0, fmt.Errorf("shape %v is too large: the limit is 2^48 elements", dims)
		}
		nonzero = low
	}
	if empty {
		return 0, nil
	}
	return int(nonzero), nil
}

// Layout places a tensor in a buffer: the element at index i is element
// Offset + Σ i[k]·Strides[k] of the buffer. A stride is zero along an axis that
// is broadcast, and negative along one that is reversed. The stride of an axis
// of size 1 means nothing.
type Layout struct {
	Offset  int
	Dims    []int
	Strides []int
}

// Dense returns the row-major layout of the given dimensions.
func Dense(dims ...int) Layout {
	strides := make([]int, len(dims))
	step := 1
	for k := len(dims) - 1; k >= 0; k-- {
		strides[k] = step
		step *= dims[k]
	}
	return Layout{Dims: dims, Strides: strides}
}

// Len is the number of elements.
func (l Layout) Len() int {
	n := 1
	for _, d := range l.Dims {
		n *= d
	}
	return n
}

// IsDense reports whether the elements lie side by side in row-major order.
func (l Layout) IsDense() bool {
	step := 1
	for k := len(l.Dims) - 1; k >= 0; k-- {
		if l.Dims[k] != 1 && l.Strides[k] != step {
			return l.Len() == 0
		}
		step *= l.Dims[k]
	}
	return true
}

// Within reports whether every element lies in a buffer of n elements.
func (l Layout) Within(n int) bool {
	if count, err := Count(l.Dims); err != nil || count == 0 {
		return err == nil
	}
	if l.Offset < 0 || l.Offset >= n {
		return false
	}
	before, after := uint64(l.Offset), uint64(n-1-l.Offset)
	for k, stride := range l.Strides {
		room := &after
		if stride < 0 {
			room, stride = &before, -stride
		}
		high, reach := bits.Mul64(uint64(stride), uint64(l.Dims[k]-1))
		if high != 0 || reach > *room {
			return false
		}
		*room -= reach
	}
	return true
}

// View is a tensor in memory that the process can address.
type View struct {
	DType DType
	// Data is the whole buffer, which Layout indexes.
	Data []byte
	Layout
}

// Scalar is a Go type that holds one element.
type Scalar interface {
	~bool | ~float32 | ~float64 |
		~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Elements returns the same memory as a slice of T.
func Elements[T Scalar](data []byte) []T {
	var element T
	first := (*T)(unsafe.Pointer(unsafe.SliceData(data)))
	return unsafe.Slice(first, len(data)/int(unsafe.Sizeof(element)))
}

// Bytes returns the same memory as a slice of bytes.
func Bytes[T Scalar](elements []T) []byte {
	var element T
	first := (*byte)(unsafe.Pointer(unsafe.SliceData(elements)))
	return unsafe.Slice(first, len(elements)*int(unsafe.Sizeof(element)))
}
