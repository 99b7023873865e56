package element

import (
	"fmt"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// Narrow converts between floats or between integers, and fails if a value is beyond the
// new dtype's range. It releases t.
func Narrow(t *tensor.Tensor, dtype tensor.DType) (*tensor.Tensor, error) {
	if t.DType() == dtype {
		return t, nil
	}
	defer t.Release()
	converted, err := t.Convert(dtype)
	if err != nil {
		return nil, err
	}
	// An integer that wraps changes by far more than float64 rounds it.
	index, err := FirstDifference(t, converted, tensor.Float64, func(before, after float64) bool {
		return before == after || dtype.IsFloat() && Finite(before) == Finite(after)
	})
	if err == nil && index >= 0 {
		err = fmt.Errorf("%s%s does not fit in %v", ShowOne(t, index), Position(index, t.Shape()), dtype)
	}
	if err != nil {
		converted.Release()
		return nil, err
	}
	return converted, nil
}
