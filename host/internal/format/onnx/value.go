package onnx

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tenon-runtime/tenon/abi"
)

// Map is a map value. Keys has rank 1, and holds int64 or string elements.
type Map struct {
	Keys   *Tensor
	Values []any
}

// ParseValue decodes the message that holds a value of t's kind; a nil t stands
// for a tensor. It returns a *Tensor, a []any for a sequence, a *Map, or for an
// optional what it holds, which is nil if it is empty. The result shares no memory with data.
func ParseValue(data []byte, t *Type) (any, error) {
	if t == nil {
		t = &Type{Kind: TensorKind}
	}
	d := &decoder{source: inMemory(data), external: func(*Tensor, bool) error {
		return errors.New("only a model can have external data")
	}}
	var value any
	var expected string
	switch t.Kind {
	case SequenceKind:
		value, expected = d.sequence(d.root()), "sequence"
	case OptionalKind:
		value, expected = d.optional(d.root()), "optional"
	case MapKind:
		value, expected = d.mapValue(d.root()), "map"
	default:
		value, expected = d.tensor(d.root()), "tensor"
	}
	if d.err != nil {
		return nil, d.explain("ONNX "+expected, d.err)
	}
	return value, nil
}

func (d *decoder) sequence(message field) []any {
	values := []any{}
	for f := range d.fields(message) {
		switch f.number {
		case 3:
			values = append(values, d.tensor(f))
		case 4:
			values = append(values, d.sparse(f))
		case 5:
			values = append(values, d.sequence(f))
		case 6:
			values = append(values, d.mapValue(f))
		case 7:
			values = append(values, d.optional(f))
		case 1: // In a tensor this field is a number, which tells the two apart.
			d.has(f, protowire.BytesType)
		}
	}
	return values
}

// optional relies on an OptionalProto having the fields of a SequenceProto.
func (d *decoder) optional(message field) any {
	values := d.sequence(message)
	if len(values) > 1 {
		d.failf("an optional holds %d values", len(values))
	}
	if len(values) == 0 {
		return nil
	}
	return values[0]
}

func (d *decoder) mapValue(message field) *Map {
	m := &Map{Keys: &Tensor{DType: abi.Int64}}
	var ints []int64
	for f := range d.fields(message) {
		switch f.number {
		case 2:
			if d.dtype(f) == abi.String {
				m.Keys.DType = abi.String
			}
		case 3:
			for key := range d.numbers(f, protowire.VarintType) {
				ints = append(ints, int64(key))
			}
		case 4:
			m.Keys.Strings = append(m.Keys.Strings, d.string(f))
		case 5:
			m.Values = d.sequence(f)
		}
	}
	keys, strays := len(ints), len(m.Keys.Strings)
	if m.Keys.DType == abi.String {
		keys, strays = strays, keys
	}
	if d.err == nil && (strays > 0 || keys != len(m.Values)) {
		d.err = fmt.Errorf("a map has %d values for %d keys of its key type and %d of another", len(m.Values), keys, strays)
	}
	m.Keys.Dims, m.Keys.Data = []int{keys}, abi.Bytes(ints)
	return m
}
