package tensor

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

var errNoBytes = errors.New("a tensor of strings has no bytes to view: use From and Read")

// From returns a tensor of the given shape with a copy of the elements, which are
// in row-major order. With no shape it is a scalar.
func From[T Element](elements []T, shape ...int) (*Tensor, error) {
	count, err := abi.Count(shape)
	if err != nil {
		return nil, err
	}
	if count != len(elements) {
		return nil, fmt.Errorf("shape %v needs %d elements, and %d were given", shape, count, len(elements))
	}
	t, err := value.New(dtypeOf[T](), shape)
	if err != nil {
		return nil, err
	}
	if strings, ok := any(elements).([]string); ok {
		t.SetStrings(slices.Clone(strings))
	} else {
		copy(typed[T](t), elements)
	}
	return wrap(t), nil
}

// Zeros returns a tensor of zeros, or of empty strings.
func Zeros(dtype DType, shape ...int) (*Tensor, error) {
	t, err := value.New(dtype, shape)
	if err != nil {
		return nil, err
	}
	clear(t.Bytes())
	if dtype == String {
		t.Strings = make([]string, t.Len())
	}
	return wrap(t), nil
}

// Fill returns a tensor whose bytes fill writes, straight into shared storage. It
// must write all of them, in the encoding of [DType], and must not keep the slice.
func Fill(dtype DType, shape []int, fill func([]byte) error) (*Tensor, error) {
	if dtype == String {
		return nil, errNoBytes
	}
	t, err := value.New(dtype, shape)
	if err != nil {
		return nil, err
	}
	defer t.Release() // unless wrap takes it over
	if err := fill(t.Bytes()); err != nil {
		return nil, err
	}
	t.ClearSpareBits()
	return wrap(t), nil
}

// Convert returns t's numbers in another dtype, as ONNX's Cast gives them: floats
// round to the nearest, and integers are truncated and wrap.
func (t *Tensor) Convert(dtype DType) (*Tensor, error) {
	source, err := t.handle().Pin()
	if err != nil {
		return nil, err
	}
	if source.DType == dtype {
		return wrap(source), nil
	}
	defer source.Release()
	if source.DType == String || dtype == String {
		return nil, fmt.Errorf("cannot convert %v to %v", t, dtype)
	}
	return Fill(dtype, source.Dims, func(data []byte) error {
		return reference.Run(&abi.Call{
			Node:    &abi.Node{Primitive: abi.Cast{}},
			Inputs:  []abi.View{source.View()},
			Outputs: []abi.View{{DType: dtype, Data: data, Layout: abi.Dense(source.Dims...)}},
		})
	})
}

// typed returns the elements of a tensor whose dtype is T's.
func typed[T Element](t *value.Tensor) []T {
	if strings, ok := any(t.Strings).([]T); ok {
		return strings
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(t.Bytes()))), t.Len())
}
