// Package literal takes scalars and nested arrays, as JSON and TOML decode them, and gives
// tensors of an input's dtype. It also parses and writes JSON. Packages datafile and table call it.
package literal

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/element"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Port is what a model declares of an input or an output. It has the fields of host.Port,
// which the formats cannot import.
type Port struct {
	Name, Type string
	DType      tensor.DType
	Shape      []int
	Optional   bool
}

// Value makes an input of a scalar or nested arrays.
func Value(literal any, port Port) (tensor.Value, error) {
	if literal == nil && port.Optional {
		return nil, nil
	}
	shape, elements := shapeOf(literal, port.Shape), []any{literal}
	if _, nested := literal.([]any); nested {
		var err error
		if elements, err = flatten(literal, shape); err != nil {
			return nil, err
		}
	}
	if len(shape) == 1 && len(port.Shape) == 2 && port.Shape[1] == 1 { // a column, as scikit-learn's inputs are
		shape = append(shape, 1)
	}
	return Tensor(port, shape,
		func(i int) (any, error) { return elements[i], nil },
		func(i int) string { return element.Position(i, shape) })
}

// Tensor makes an input of the scalars that at gives for each row-major index. For an error,
// position says where an index is, as in " at [1, 2]".
func Tensor(port Port, shape []int, at func(index int) (any, error), position func(index int) string) (*tensor.Tensor, error) {
	s := scalars{port.DType, shape, at, position}
	switch dtype := port.DType; {
	case dtype == tensor.String:
		return collect(s, asString)
	case dtype == tensor.Bool:
		return collect(s, asBool)
	case dtype.IsFloat():
		return collect(s, asFloat)
	case dtype == tensor.Uint64:
		return collect(s, asUint)
	case dtype.IsInteger():
		return collect(s, asInt)
	}
	return nil, fmt.Errorf("a value of type %s must come from a binary file, such as an npy or an ONNX .pb", port.Type)
}

// shapeOf measures the first item at each depth. A scalar gets the declared rank, and an
// empty array gets the declared sizes of its inner axes.
func shapeOf(literal any, declared []int) []int {
	var shape []int
	for {
		items, nested := literal.([]any)
		if !nested {
			break
		}
		shape = append(shape, len(items))
		if len(items) == 0 {
			for _, size := range declared[min(len(shape), len(declared)):] {
				shape = append(shape, max(size, 0))
			}
			break
		}
		literal = items[0]
	}
	if shape == nil {
		return slices.Repeat([]int{1}, len(declared))
	}
	return shape
}

// flatten lists the scalars of nested arrays, which must have the given shape throughout.
func flatten(literal any, shape []int) (elements []any, err error) {
	var walk func(literal any, depth, index int) error
	walk = func(literal any, depth, index int) error {
		items, nested := literal.([]any)
		if !nested && depth == len(shape) {
			elements = append(elements, literal)
			return nil
		}
		if !nested || depth == len(shape) || len(items) != shape[depth] {
			expected := "a single value"
			if depth < len(shape) {
				expected = fmt.Sprintf("an array of %d", shape[depth])
			}
			return fmt.Errorf("the array is ragged: expected %s%s, like the first, got %s", expected, element.Position(index, shape[:depth]), describe(literal))
		}
		for i, item := range items {
			if err := walk(item, depth+1, index*len(items)+i); err != nil {
				return err
			}
		}
		return nil
	}
	err = walk(literal, 0, 0)
	return elements, err
}

type scalars struct {
	dtype    tensor.DType
	shape    []int
	at       func(index int) (any, error)
	position func(index int) string
}

// collect reads each scalar as T, the widest type of its kind, and then narrows them all.
func collect[T tensor.Element](s scalars, read func(any) (T, bool)) (*tensor.Tensor, error) {
	count, err := abi.Count(s.shape)
	if err != nil {
		return nil, err
	}
	elements := make([]T, count)
	for i := range elements {
		literal, err := s.at(i)
		if err != nil {
			return nil, err
		}
		var ok bool
		if elements[i], ok = read(literal); !ok {
			return nil, fmt.Errorf("expected %v%s, got %s", s.dtype, s.position(i), describe(literal))
		}
	}
	wide, err := tensor.From(elements, s.shape...)
	if err != nil {
		return nil, err
	}
	return element.Narrow(wide, s.dtype)
}

func describe(literal any) string {
	switch literal := literal.(type) {
	case nil:
		return "null"
	case []any:
		return fmt.Sprintf("an array of %d", len(literal))
	case map[string]any, []map[string]any:
		return "keys and values"
	case string:
		return fmt.Sprintf("the string %.40q", literal)
	}
	return fmt.Sprintf("%.40s", fmt.Sprint(literal))
}

func asString(literal any) (string, bool) {
	text, ok := literal.(string)
	return text, ok
}

func asBool(literal any) (bool, bool) {
	if truth, ok := literal.(bool); ok {
		return truth, true
	}
	n, ok := asInt(literal)
	return n == 1, ok && (n == 0 || n == 1)
}

// nonFinite has the strings that stand in JSON for the numbers that it lacks.
var nonFinite = map[string]float64{"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1)}

func asFloat(literal any) (float64, bool) {
	switch n := literal.(type) {
	case float64:
		return n, true
	case int64:
		return float64(n), true
	case json.Number:
		f, err := n.Float64()
		return f, err == nil
	case string:
		f, ok := nonFinite[n]
		return f, ok
	}
	return 0, false
}

func asInt(literal any) (int64, bool) {
	switch n := literal.(type) {
	case int64:
		return n, true
	case json.Number:
		if i, err := n.Int64(); err == nil {
			return i, true
		}
	}
	// 2.0 and 1e3 are integers too, while a float64 is sure to hold them exactly.
	f, ok := asFloat(literal)
	return int64(f), ok && f == math.Trunc(f) && math.Abs(f) < 1<<53
}

func asUint(literal any) (uint64, bool) {
	if n, ok := literal.(json.Number); ok {
		if u, err := strconv.ParseUint(string(n), 10, 64); err == nil {
			return u, true
		}
	}
	i, ok := asInt(literal)
	return uint64(i), ok && i >= 0
}
