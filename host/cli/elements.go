package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// viewAs is like tensor.View for a tensor of any numeric dtype. wide is T's dtype.
func viewAs[T tensor.Fixed](t *tensor.Tensor, wide tensor.DType, view func([]T)) error {
	converted, err := t.Convert(wide)
	if err != nil {
		return err
	}
	defer converted.Release()
	return tensor.View(converted, view)
}

// firstDifference returns the first index at which two tensors of one shape do not
// agree, or -1.
func firstDifference[T tensor.Fixed](a, b *tensor.Tensor, wide tensor.DType, agree func(a, b T) bool) (int, error) {
	index := -1
	var inner error
	outer := viewAs(a, wide, func(as []T) {
		inner = viewAs(b, wide, func(bs []T) { index = mismatch(as, bs, agree) })
	})
	return index, errors.Join(outer, inner)
}

func mismatch[T any](as, bs []T, agree func(a, b T) bool) int {
	for i := range as {
		if !agree(as[i], bs[i]) {
			return i
		}
	}
	return -1
}

// formatElements writes the elements from one row-major index up to another.
// Integers are exact, and floats have the given number of significant digits.
func formatElements(t *tensor.Tensor, from, to, digits int) []string {
	switch dtype := t.DType(); {
	case dtype == tensor.String:
		all, err := tensor.Read[string](t)
		if err != nil {
			return []string{err.Error()}
		}
		var texts []string
		for _, text := range all[from:to] {
			texts = append(texts, quoteStart(text))
		}
		return texts
	case dtype == tensor.Bool:
		return formatAs[bool](t, dtype, from, to, "%t")
	case dtype.IsFloat():
		return formatAs[float64](t, tensor.Float64, from, to, "%."+strconv.Itoa(digits)+"g")
	case dtype.IsSigned():
		return formatAs[int64](t, tensor.Int64, from, to, "%d")
	}
	return formatAs[uint64](t, tensor.Uint64, from, to, "%d")
}

// formatElement writes one element with enough digits to tell float32s apart.
func formatElement(t *tensor.Tensor, index int) string {
	return formatElements(t, index, index+1, 9)[0]
}

func formatAs[T tensor.Fixed](t *tensor.Tensor, wide tensor.DType, from, to int, format string) (texts []string) {
	err := viewAs(t, wide, func(elements []T) {
		for _, element := range elements[from:to] {
			texts = append(texts, fmt.Sprintf(format, element))
		}
	})
	if err != nil {
		return []string{err.Error()}
	}
	return texts
}

func quoteStart(text string) string {
	quoted := fmt.Sprintf("%.200q", text)
	if quoted != strconv.Quote(text) {
		quoted += "..."
	}
	return quoted
}

// unravel turns a row-major index into one for each axis.
func unravel(index int, shape []int) []int {
	at := make([]int, len(shape))
	for axis, size := range slices.Backward(shape) {
		at[axis], index = index%size, index/size
	}
	return at
}

// position writes " at [1, 2]", or nothing for a scalar.
func position(at []int) string {
	if len(at) == 0 {
		return ""
	}
	return " at " + strings.ReplaceAll(fmt.Sprint(at), " ", ", ")
}
