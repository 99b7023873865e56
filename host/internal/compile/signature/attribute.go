package signature

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/opcall"
)

// Attribute is a setting that an op takes.
type Attribute struct {
	Name string

	kind         string
	fallback     any // nil if the attribute is required
	fallbackText string
}

// kinds has the tensor as which an op sees each kind of attribute.
var kinds = map[string]struct {
	dtype abi.DType
	list  bool
}{
	"int": {abi.Int64, false}, "float": {abi.Float32, false}, "string": {abi.String, false}, "bool": {abi.Bool, false},
	"ints": {abi.Int64, true}, "floats": {abi.Float32, true}, "strings": {abi.String, true},
}

// IsTensor reports whether the attribute is a whole tensor. Only a node can have one,
// and it reaches the op as an input does.
func (a *Attribute) IsTensor() bool { return a.kind == "tensor" }

// Settings is the attributes of one job or node. It is immutable.
type Settings struct {
	// Tensors has the attributes as the op sees them, but for those that are tensors.
	Tensors []opcall.Tensor

	signature *Signature
	variables []int
}

// AttributeNames lists the attributes.
func (s *Signature) AttributeNames() (names []string) {
	for _, a := range s.Attributes {
		names = append(names, a.Name)
	}
	return names
}

// DeclaredAttributes has each attribute as the op wrote it, as in "height int = 224".
func (s *Signature) DeclaredAttributes() (lines []string) {
	for _, a := range s.Attributes {
		line := a.Name + " " + a.kind
		if a.fallback != nil {
			line += " = " + a.fallbackText
		}
		lines = append(lines, line)
	}
	return lines
}

// Settle checks attributes, which are values as TOML, ONNX or Go spells them, and adds
// the defaults.
func (s *Signature) Settle(given map[string]any) (*Settings, error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if names := s.AttributeNames(); !slices.Contains(names, name) {
			return nil, fmt.Errorf("it has no attribute %q; it has %q", name, names)
		}
	}
	settings := &Settings{signature: s, variables: slices.Repeat([]int{unknown}, len(s.variables))}
	for _, a := range s.Attributes {
		v := given[a.Name]
		if v == nil {
			v = a.fallback
		}
		if v == nil {
			return nil, fmt.Errorf("it needs the %s attribute %q", a.kind, a.Name)
		} else if a.IsTensor() {
			continue
		}
		t, err := a.encode(v)
		if err != nil {
			return nil, err
		}
		settings.Tensors = append(settings.Tensors, t)
		if i := slices.Index(s.variables, a.Name); i >= 0 && a.kind == "int" {
			if settings.variables[i] = int(binary.LittleEndian.Uint64(t.Region.Data)); settings.variables[i] < 0 {
				return nil, fmt.Errorf("the attribute %q is a size, and is %v", a.Name, v)
			}
		}
	}
	return settings, nil
}

func (a *Attribute) encode(given any) (opcall.Tensor, error) {
	kind, items := kinds[a.kind], []any{given}
	t := opcall.Tensor{Name: a.Name, DType: kind.dtype}
	list := reflect.ValueOf(given)
	ok := kind.list == (list.Kind() == reflect.Slice)
	if ok && kind.list {
		items, t.Dims = nil, []int{list.Len()}
		for _, item := range list.Seq2() {
			items = append(items, item.Interface())
		}
	}
	var data []byte
	var texts []string
	for _, item := range items {
		switch v := normal(item).(type) {
		case string:
			texts, ok = append(texts, v), ok && t.DType == abi.String
		case float64:
			data, ok = appendFloat(data, v), ok && t.DType == abi.Float32
		case int64:
			switch t.DType {
			case abi.Int64:
				data = binary.LittleEndian.AppendUint64(data, uint64(v))
			case abi.Float32:
				data = appendFloat(data, float64(v))
			default: // ONNX has no booleans but these
				data, ok = append(data, byte(v)), ok && t.DType == abi.Bool && (v == 0 || v == 1)
			}
		default:
			ok = false
		}
	}
	if !ok {
		return t, fmt.Errorf("expected the attribute %q to be of the kind %s, got %#v", a.Name, a.kind, given)
	}
	t.Region.Data = data
	if t.DType == abi.String {
		t.Region.Data = opcall.PackStrings(texts)
	}
	return t, nil
}

func appendFloat(data []byte, x float64) []byte {
	return binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(x)))
}

// normal turns any number or boolean into an int64 or a float64.
func normal(item any) any {
	if number, ok := item.(json.Number); ok {
		if n, err := number.Int64(); err == nil {
			return n
		}
		x, _ := number.Float64() // out of range, it is infinite
		return x
	}
	switch v := reflect.ValueOf(item); {
	case item == true:
		return int64(1)
	case item == false:
		return int64(0)
	case v.CanInt():
		return v.Int()
	case v.CanFloat():
		return v.Float()
	}
	return item
}
