package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// fromLiteral makes an input from a scalar or nested arrays, as TOML or JSON
// decodes them.
func fromLiteral(literal any, port host.Port) (tensor.Value, error) {
	if literal == nil && port.Optional {
		return nil, nil
	}
	return fromShapedLiteral(literal, shapeOf(literal, port.Shape), port)
}

func fromShapedLiteral(literal any, shape []int, port host.Port) (tensor.Value, error) {
	switch dtype := port.DType; {
	case dtype == tensor.String:
		return collect(literal, shape, dtype, asString)
	case dtype == tensor.Bool:
		return collect(literal, shape, dtype, asBool)
	case dtype.IsFloat():
		return collect(literal, shape, dtype, asFloat)
	case dtype == tensor.Uint64:
		return collect(literal, shape, dtype, asUint)
	case dtype.IsInteger():
		return collect(literal, shape, dtype, asInt)
	}
	return nil, fmt.Errorf("a value of type %s must come from a binary file, such as an npy or an ONNX .pb", port.Type)
}

// shapeOf follows the first elements. A scalar takes the declared rank, and an
// empty array the declared sizes that it cannot spell.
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

func collect[T tensor.Element](literal any, shape []int, dtype tensor.DType, read func(any) (T, bool)) (*tensor.Tensor, error) {
	var elements []T
	var walk func(literal any, at []int, rest []int) error
	walk = func(literal any, at []int, rest []int) error {
		items, nested := literal.([]any)
		if !nested && (len(rest) == 0 || len(at) == 0) {
			element, ok := read(literal)
			if !ok {
				return fmt.Errorf("expected %v%s, got %s", dtype, position(at), describeLiteral(literal))
			}
			elements = append(elements, element)
			return nil
		}
		if !nested || len(rest) == 0 || len(items) != rest[0] {
			first := "a single value"
			if len(rest) > 0 {
				first = fmt.Sprintf("an array of %d", rest[0])
			}
			return fmt.Errorf("the array is ragged: expected %s%s, like the first, got %s", first, position(at), describeLiteral(literal))
		}
		for i, item := range items {
			if err := walk(item, append(at, i), rest[1:]); err != nil {
				return err
			}
		}
		return nil
	}
	if err := walk(literal, make([]int, 0, len(shape)), shape); err != nil {
		return nil, err
	}
	wide, err := tensor.From(elements, shape...)
	if err != nil {
		return nil, err
	}
	return narrow(wide, dtype)
}

func describeLiteral(literal any) string {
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
