// Package element takes tensors of any dtype and gives their elements as wide numbers or as
// text. The file formats and the commands call it, so that none needs a case for each dtype.
package element

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// View is like [tensor.View] for a tensor of any numeric dtype. wide is T's dtype.
func View[T tensor.Fixed](t *tensor.Tensor, wide tensor.DType, view func([]T)) error {
	converted, err := t.Convert(wide)
	if err != nil {
		return err
	}
	defer converted.Release()
	return tensor.View(converted, view)
}

// FirstDifference returns the first index at which two tensors of one shape do not agree, or -1.
func FirstDifference[T tensor.Fixed](a, b *tensor.Tensor, wide tensor.DType, agree func(a, b T) bool) (int, error) {
	index := -1
	var inner error
	outer := View(a, wide, func(as []T) {
		inner = View(b, wide, func(bs []T) { index = Mismatch(as, bs, agree) })
	})
	return index, errors.Join(outer, inner)
}

// Mismatch is [FirstDifference] for slices.
func Mismatch[T any](as, bs []T, agree func(a, b T) bool) int {
	for i := range as {
		if !agree(as[i], bs[i]) {
			return i
		}
	}
	return -1
}

// Exact asks [Format] for the fewest digits that read back to the same float.
const Exact = -1

// Format calls use with a function that gives the text of the element at a row-major index.
// Floats have the given number of significant digits, and strings are as they are.
func Format(t *tensor.Tensor, digits int, use func(text func(index int) string)) error {
	switch dtype := t.DType(); {
	case dtype == tensor.String:
		texts, err := tensor.Read[string](t)
		if err == nil {
			use(func(i int) string { return texts[i] })
		}
		return err
	case dtype == tensor.Bool:
		return formatAs(t, dtype, use, strconv.FormatBool)
	case dtype.IsFloat():
		return formatAs(t, tensor.Float64, use, func(x float64) string {
			if digits == Exact && math.IsInf(x, 0) {
				return strings.TrimPrefix(fmt.Sprint(x), "+") + "inity" // as JavaScript, Python and R all read it
			}
			return strconv.FormatFloat(x, 'g', digits, max(dtype.Bits(), 32))
		})
	case dtype.IsSigned():
		return formatAs(t, tensor.Int64, use, func(n int64) string { return strconv.FormatInt(n, 10) })
	}
	return formatAs(t, tensor.Uint64, use, func(n uint64) string { return strconv.FormatUint(n, 10) })
}

func formatAs[T tensor.Fixed](t *tensor.Tensor, wide tensor.DType, use func(func(int) string), format func(T) string) error {
	return View(t, wide, func(elements []T) { use(func(i int) string { return format(elements[i]) }) })
}

// Show formats the elements from one index up to another for a person. Strings are quoted,
// and long ones are cut.
func Show(t *tensor.Tensor, from, to, digits int) (shown []string) {
	err := Format(t, digits, func(text func(int) string) {
		for i := from; i < to; i++ {
			shown = append(shown, text(i))
		}
	})
	if err != nil {
		return []string{err.Error()}
	}
	if t.DType() == tensor.String {
		for i, text := range shown {
			if shown[i] = fmt.Sprintf("%.200q", text); shown[i] != strconv.Quote(text) {
				shown[i] += "..."
			}
		}
	}
	return shown
}

// ShowOne shows an element with enough digits to tell float32s apart.
func ShowOne(t *tensor.Tensor, index int) string { return Show(t, index, index+1, 9)[0] }

// Position gives a row-major index as " at [1, 2]", or as nothing for a scalar.
func Position(index int, shape []int) string {
	if len(shape) == 0 {
		return ""
	}
	at := make([]string, len(shape))
	for axis, size := range slices.Backward(shape) {
		at[axis], index = strconv.Itoa(index%size), index/size
	}
	return " at [" + strings.Join(at, ", ") + "]"
}

// Finite reports whether x is neither NaN nor infinite.
func Finite(x float64) bool { return !math.IsInf(x, 0) && !math.IsNaN(x) }
