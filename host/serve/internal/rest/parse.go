package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// parseElements reads valid JSON, flat or nested, as a tensor.
func parseElements(data []byte, dtype tensor.DType, shape []int) (*tensor.Tensor, error) {
	e := elements{data, dtype, shape}
	switch dtype {
	case tensor.String:
		return collect(e, parseString)
	case tensor.Bool:
		return collect(e, parseBool)
	case tensor.Float32:
		return collect(e, parseFloat[float32](32))
	case tensor.Int8:
		return collect(e, parseInteger[int8])
	case tensor.Int16:
		return collect(e, parseInteger[int16])
	case tensor.Int32:
		return collect(e, parseInteger[int32])
	case tensor.Int64:
		return collect(e, parseInteger[int64])
	case tensor.Uint8:
		return collect(e, parseInteger[uint8])
	case tensor.Uint16:
		return collect(e, parseInteger[uint16])
	case tensor.Uint32:
		return collect(e, parseInteger[uint32])
	case tensor.Uint64:
		return collect(e, parseInteger[uint64])
	}
	wide, err := collect(e, parseFloat[float64](64))
	if err != nil {
		return nil, err
	}
	defer wide.Release()
	return wide.Convert(dtype)
}

type elements struct {
	data  []byte
	dtype tensor.DType
	shape []int
}

func collect[T tensor.Element](e elements, parse func([]byte) (T, bool)) (*tensor.Tensor, error) {
	count := abi.Layout{Dims: e.shape}.Len()
	all := make([]T, 0, min(count, len(e.data)/2+1))
	nested, err := walk(e.data, func(token []byte) error {
		element, ok := parse(token)
		if !ok {
			return fmt.Errorf("element %d is %.40s, which is no %s", len(all), token, inference.Datatype(e.dtype))
		}
		if len(all) == count {
			return fmt.Errorf("shape %v needs %d elements, and more were given", e.shape, count)
		}
		all = append(all, element)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(all) == count && count > 0 && len(nested) > 1 && !slices.Equal(squeeze(nested), squeeze(e.shape)) {
		return nil, fmt.Errorf("its data is nested as %v, and its shape is %v", nested, e.shape)
	}
	return tensor.From(all, e.shape...)
}

func squeeze(shape []int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(size int) bool { return size == 1 })
}

var errRagged = errors.New("its data is ragged: the arrays at one depth must be alike")

// walk visits each element of valid JSON, and returns the lengths of its nested arrays.
func walk(data []byte, visit func(token []byte) error) (lengths []int, err error) {
	var open []int // the items so far of each array that is open
	elementDepth := -1
	for i := 0; i < len(data); i++ {
		switch depth := len(open); data[i] {
		case ' ', '\t', '\r', '\n', ',':
		case '{':
			return nil, errors.New("its data holds an object")
		case '[':
			if open = append(open, 0); len(open) > len(lengths) {
				lengths = append(lengths, -1)
			}
		case ']':
			length := open[depth-1]
			if lengths[depth-1] >= 0 && lengths[depth-1] != length {
				return nil, errRagged
			}
			lengths[depth-1], open = length, open[:depth-1]
			if depth > 1 {
				open[depth-2]++
			}
		default:
			elementDepth = depth
			if depth < len(lengths) {
				return nil, errRagged
			}
			end := endOfToken(data, i)
			if err := visit(data[i:end]); err != nil {
				return nil, err
			}
			i = end - 1
			if depth > 0 {
				open[depth-1]++
			}
		}
		if elementDepth >= 0 && len(open) > elementDepth {
			return nil, errRagged
		}
	}
	return lengths, nil
}

func endOfToken(data []byte, start int) int {
	if data[start] == '"' {
		return closingQuote(data, start) + 1
	}
	end := start
	for end < len(data) && data[end] > ' ' && data[end] != ',' && data[end] != ']' {
		end++
	}
	return end
}

func parseString(token []byte) (text string, ok bool) {
	ok = token[0] == '"' && json.Unmarshal(token, &text) == nil
	return text, ok
}

func parseBool(token []byte) (truth, ok bool) {
	truth = string(token) == "true" || string(token) == "1"
	return truth, truth || string(token) == "false" || string(token) == "0"
}

func parseFloat[T float32 | float64](bits int) func([]byte) (T, bool) {
	return func(token []byte) (T, bool) {
		if token[0] == '"' {
			token = bytes.Trim(token, `"`)
			if word := string(token); word != nan && word != infinity && word != minusInfinity {
				return 0, false
			}
		}
		x, err := strconv.ParseFloat(string(token), bits)
		return T(x), err == nil
	}
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func parseInteger[T integer](token []byte) (T, bool) {
	if n, err := strconv.ParseUint(string(token), 10, 64); err == nil {
		return T(n), T(n) >= 0 && uint64(T(n)) == n
	}
	n, err := strconv.ParseInt(string(token), 10, 64)
	if err != nil { // 2.0 and 1e3 are integers too, while a float64 is sure to hold them exactly
		x, err := strconv.ParseFloat(string(token), 64)
		n = int64(x)
		if err != nil || x != math.Trunc(x) || math.Abs(x) >= 1<<53 {
			return 0, false
		}
	}
	return T(n), int64(T(n)) == n && (T(n) < 0) == (n < 0)
}
