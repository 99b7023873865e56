// Package tensor holds the inputs and outputs of models.
//
// A tensor's elements are in memory that devices share, so running a model copies
// nothing. Tensors are safe for concurrent use. They are copy-on-write: a clone, or
// a run that is reading one, never sees a later change.
//
// Releasing a tensor is an optimisation, since a forgotten one is collected. Using
// it after that is an error, never a fault.
package tensor

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Tensor is a dense, row-major array. Its dtype and shape never change.
type Tensor value.Handle

// ErrReleased is wrapped by the error that comes of using a released tensor.
var ErrReleased = value.ErrReleased

func wrap(t *value.Tensor) *Tensor { return (*Tensor)(value.NewHandle(t)) }

func (t *Tensor) handle() *value.Handle { return (*value.Handle)(t) }

// DType is the type of the elements.
func (t *Tensor) DType() DType {
	dtype, _ := t.handle().Type()
	return dtype
}

// Shape returns the size of each axis. A scalar has none.
func (t *Tensor) Shape() []int {
	_, dims := t.handle().Type()
	return slices.Clone(dims)
}

// Len is the number of elements.
func (t *Tensor) Len() int {
	_, dims := t.handle().Type()
	return abi.Layout{Dims: dims}.Len()
}

// String gives the dtype and the shape, as in "float32[1, 384]".
func (t *Tensor) String() string { return value.Describe(t.handle().Type()) }

// Clone returns a tensor that shares t's bytes until either is written to. The
// clone of a released tensor is released too.
func (t *Tensor) Clone() *Tensor {
	pinned, err := t.handle().Pin()
	if err != nil {
		dtype, dims := t.handle().Type()
		return wrap(&value.Tensor{DType: dtype, Dims: dims})
	}
	return wrap(pinned)
}

// Reshape is like Clone, with another shape of as many elements.
func (t *Tensor) Reshape(shape ...int) (*Tensor, error) {
	count, err := abi.Count(shape)
	if err != nil {
		return nil, err
	}
	if count != t.Len() {
		return nil, fmt.Errorf("cannot reshape %v to %v", t, shape)
	}
	pinned, err := t.handle().Pin()
	if err != nil {
		return nil, err
	}
	pinned.Dims = slices.Clone(shape)
	return wrap(pinned), nil
}

// Release frees the bytes now, unless a clone or a run still holds them. Releasing
// twice does no harm.
func (t *Tensor) Release() { t.handle().Release() }
