package onnx

import (
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// attributeFields maps each attribute type to the field that holds its value.
var attributeFields = map[int]protowire.Number{
	1: 2, 2: 3, 3: 4, 4: 5, 5: 6, 6: 7, 7: 8, 8: 9, 9: 10, 10: 11, 11: 22, 12: 23, 13: 14, 14: 15,
}

// absentValues are the values of fields that a writer may omit: zeros and empty lists.
var absentValues = map[protowire.Number]any{
	2: float32(0), 3: int64(0), 4: "",
	7: []float32{}, 8: []int64{}, 9: []string{}, 10: []*Tensor{}, 11: []*Graph{}, 15: []*Type{}, 23: []*Tensor{},
}

func (d *decoder) attribute(message field) *Attribute {
	a := &Attribute{}
	values := map[protowire.Number]any{}
	var declared int
	var holder protowire.Number // Early files declare no type, and so the last value counts.
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			a.Name = d.string(f)
		case 20:
			declared = d.int(f)
		case 21:
			a.Ref = d.string(f)
		default:
			if value := d.attributeValue(f, values[f.number]); value != nil {
				values[f.number], holder = value, f.number
			}
		}
	}
	if a.Ref == "" {
		if declared != 0 {
			holder = attributeFields[declared]
		}
		if a.Value = values[holder]; a.Value == nil && len(values) == 0 {
			a.Value = absentValues[holder]
		}
		if a.Value == nil {
			d.failf("it has no value of its declared type, %d", declared)
		}
	}
	if d.err != nil {
		d.err = fmt.Errorf("attribute %q: %w", a.Name, d.err)
	}
	return a
}

// attributeValue decodes a field that holds a value, or that extends the given
// list. It returns nil for any other field.
func (d *decoder) attributeValue(f field, list any) any {
	switch f.number {
	case 2:
		d.has(f, protowire.Fixed32Type)
		return math.Float32frombits(uint32(f.value))
	case 3:
		d.has(f, protowire.VarintType)
		return int64(f.value)
	case 4:
		return d.string(f)
	case 5:
		return d.tensor(f)
	case 6:
		return d.graph(f, false)
	case 7:
		floats, _ := list.([]float32)
		for bits := range d.numbers(f, protowire.Fixed32Type) {
			floats = append(floats, math.Float32frombits(uint32(bits)))
		}
		return floats
	case 8:
		ints, _ := list.([]int64)
		for value := range d.numbers(f, protowire.VarintType) {
			ints = append(ints, int64(value))
		}
		return ints
	case 9:
		return extend(list, d.string(f))
	case 10:
		return extend(list, d.tensor(f))
	case 11:
		return extend(list, d.graph(f, false))
	case 14:
		return d.wholeType(f)
	case 15:
		return extend(list, d.wholeType(f))
	case 22:
		return d.sparse(f)
	case 23:
		return extend(list, d.sparse(f))
	}
	return nil
}

func extend[T any](list any, element T) []T {
	elements, _ := list.([]T)
	return append(elements, element)
}
