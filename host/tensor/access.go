package tensor

import (
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Read returns a copy of the elements of v, which must be a tensor of T.
func Read[T Element](v Value) ([]T, error) {
	elements, err := Append([]T{}, v)
	if err != nil {
		return nil, err
	}
	return elements, nil
}

// Append is like [Read], but appends to a slice, whose room it can reuse. If it fails,
// it returns the slice as it was.
func Append[T Element](elements []T, v Value) ([]T, error) {
	t, err := pinAs[T](v)
	if err != nil {
		return elements, err
	}
	defer t.Release()
	return append(elements, typed[T](t)...), nil
}

// View calls view with the elements of v, which must be a tensor of T, without a
// copy. view must neither change the slice nor keep it.
func View[T Fixed](v Value, view func([]T)) error {
	t, err := pinAs[T](v)
	if err != nil {
		return err
	}
	defer t.Release()
	view(typed[T](t))
	return nil
}

// Update calls update to change the elements of a tensor of T in place. If the
// bytes are shared, the tensor gets a copy of its own first. Other uses of t wait
// until update returns, so it must not use t, nor keep the slice.
func Update[T Fixed](t *Tensor, update func([]T)) error {
	if err := expect[T](t); err != nil {
		return err
	}
	return t.handle().Write(func(data []byte) error {
		update(abi.Elements[T](data))
		return nil
	})
}

// ViewBytes is like [View], for the bytes of any dtype but String.
func (t *Tensor) ViewBytes(view func([]byte) error) error {
	pinned, err := t.handle().Pin()
	if err != nil {
		return err
	}
	defer pinned.Release()
	if pinned.DType == String {
		return errNoBytes
	}
	return view(pinned.Bytes())
}

func pinAs[T Element](v Value) (*value.Tensor, error) {
	if err := expect[T](v); err != nil {
		return nil, err
	}
	return v.(*Tensor).handle().Pin()
}

func expect[T Element](v Value) error {
	t, ok := v.(*Tensor)
	switch {
	case v == nil || ok && t == nil:
		return fmt.Errorf("expected a tensor of %v, got nil", dtypeOf[T]())
	case !ok || t.DType() != dtypeOf[T]():
		return fmt.Errorf("expected a tensor of %v, got %v", dtypeOf[T](), v)
	}
	return nil
}
