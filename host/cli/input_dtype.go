package cli

import (
	"fmt"
	"math"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// coerce forgives the dtypes that NumPy picks unasked: float64 for float32, and any
// integer type for another. It takes t over.
func coerce(t *tensor.Tensor, dtype tensor.DType) (*tensor.Tensor, error) {
	switch have := t.DType(); {
	case have == dtype, dtype == 0:
		return t, nil
	case have == tensor.Float64 && dtype == tensor.Float32, have.IsInteger() && dtype.IsInteger():
		return narrow(t, dtype)
	}
	return nil, fmt.Errorf("expected %v, got %v", dtype, t)
}

// narrow converts between floats or between integers, unless a value is beyond the
// new dtype's range. It takes t over.
func narrow(t *tensor.Tensor, dtype tensor.DType) (*tensor.Tensor, error) {
	if t.DType() == dtype {
		return t, nil
	}
	defer t.Release()
	converted, err := t.Convert(dtype)
	if err != nil {
		return nil, err
	}
	// An integer that wraps changes by far more than float64 rounds it.
	index, err := firstDifference(t, converted, tensor.Float64, func(before, after float64) bool {
		return before == after || dtype.IsFloat() && finite(before) == finite(after)
	})
	if err == nil && index >= 0 {
		err = fmt.Errorf("%s%s does not fit in %v", formatElement(t, index), position(unravel(index, t.Shape())), dtype)
	}
	if err != nil {
		converted.Release()
		return nil, err
	}
	return converted, nil
}

func finite(x float64) bool { return !math.IsInf(x, 0) && !math.IsNaN(x) }
