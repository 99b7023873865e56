package rest

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// appendElements writes a tensor as a flat JSON array.
func appendElements(text []byte, t *tensor.Tensor) ([]byte, error) {
	switch dtype := t.DType(); {
	case dtype == tensor.String:
		texts, err := tensor.Read[string](t)
		if slices.ContainsFunc(texts, func(s string) bool { return !utf8.ValidString(s) }) {
			return nil, errors.New("it is not UTF-8, which JSON needs: ask for it with binary_data")
		}
		return appendJSON(text, texts), err
	case dtype == tensor.Bool:
		return appendAs(text, t, dtype, strconv.AppendBool)
	case dtype == tensor.Float64:
		return appendAs(text, t, dtype, func(text []byte, x float64) []byte { return appendFloat(text, x, 64) })
	case dtype.IsFloat():
		return appendAs(text, t, tensor.Float32, func(text []byte, x float32) []byte { return appendFloat(text, float64(x), 32) })
	case dtype.IsSigned():
		return appendAs(text, t, tensor.Int64, func(text []byte, n int64) []byte { return strconv.AppendInt(text, n, 10) })
	}
	return appendAs(text, t, tensor.Uint64, func(text []byte, n uint64) []byte { return strconv.AppendUint(text, n, 10) })
}

func appendAs[T tensor.Fixed](text []byte, t *tensor.Tensor, dtype tensor.DType, format func([]byte, T) []byte) ([]byte, error) {
	wide, err := t.Convert(dtype)
	if err != nil {
		return nil, err
	}
	defer wide.Release()
	text = append(text, '[')
	err = tensor.View(wide, func(elements []T) {
		for i, element := range elements {
			if i > 0 {
				text = append(text, ',')
			}
			text = format(text, element)
		}
	})
	return append(text, ']'), err
}

func appendFloat(text []byte, x float64, bits int) []byte {
	switch {
	case math.IsNaN(x):
		return strconv.AppendQuote(text, nan)
	case math.IsInf(x, 1):
		return strconv.AppendQuote(text, infinity)
	case math.IsInf(x, -1):
		return strconv.AppendQuote(text, minusInfinity)
	case x == 0 && math.Signbit(x): // parsers take -0 for an integer, and lose the sign
		return append(text, "-0.0"...)
	}
	return strconv.AppendFloat(text, x, 'g', -1, bits)
}

// appendJSON is for strings and integers, and slices and maps of them, which always encode.
func appendJSON(text []byte, v any) []byte {
	encoded, _ := json.Marshal(v)
	return append(text, encoded...)
}
