package onnx

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
)

// String formats a type, such as "int64[batch, 3]" or "sequence<float32[?, 3]>".
// A tensor of unknown rank is "float32[...]", and a nil type is "unknown".
func (t *Type) String() string {
	if t == nil {
		return "unknown"
	}
	switch t.Kind {
	case SequenceKind:
		return fmt.Sprintf("sequence<%s>", t.Elem)
	case OptionalKind:
		return fmt.Sprintf("optional<%s>", t.Elem)
	case MapKind:
		return fmt.Sprintf("map<%s, %s>", dtypeName(t.DType), t.Elem)
	}
	if !t.Ranked {
		return dtypeName(t.DType) + "[...]"
	}
	dims := make([]string, len(t.Shape))
	for i, dim := range t.Shape {
		switch {
		case dim.Size >= 0:
			dims[i] = strconv.Itoa(dim.Size)
		case dim.Name != "":
			dims[i] = dim.Name
		default:
			dims[i] = "?"
		}
	}
	return dtypeName(t.DType) + "[" + strings.Join(dims, ", ") + "]"
}

// foreignDTypes names the element types that ONNX has and Tenon lacks.
var foreignDTypes = map[abi.DType]string{
	0: "undefined", 14: "complex64", 15: "complex128", 27: "float6e2m3", 28: "float6e3m2",
}

func dtypeName(dtype abi.DType) string {
	if name, ok := foreignDTypes[dtype]; ok {
		return name
	}
	return dtype.String()
}

func (d *decoder) dtype(f field) abi.DType {
	d.int(f)
	if f.value > math.MaxUint8 {
		d.failf("unknown dtype %d", int64(f.value))
	}
	return abi.DType(f.value)
}

func (d *decoder) valueInfo(message field) (v ValueInfo) {
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			v.Name = d.string(f)
		case 2:
			v.Type = d.valueType(f)
		}
	}
	if d.err != nil {
		d.err = fmt.Errorf("value %q: %w", v.Name, d.err)
	}
	return v
}

// valueType decodes a type, which is nil if the message is empty.
func (d *decoder) valueType(message field) (t *Type) {
	for f := range d.fields(message) {
		switch f.number {
		case 1, 8: // Sparse tensors are made dense.
			t = d.tensorType(f)
		case 4:
			t = d.containerType(f, SequenceKind)
		case 5:
			t = d.containerType(f, MapKind)
		case 7:
			d.failf("opaque types are not supported")
		case 9:
			t = d.containerType(f, OptionalKind)
		}
	}
	return t
}

// wholeType decodes a type that may not be left empty.
func (d *decoder) wholeType(message field) *Type {
	t := d.valueType(message)
	if t == nil {
		d.failf("its type is empty")
	}
	return t
}

func (d *decoder) containerType(message field, kind Kind) *Type {
	t := &Type{Kind: kind}
	for f := range d.fields(message) {
		switch {
		case kind == MapKind && f.number == 1:
			t.DType = d.dtype(f)
		case kind == MapKind && f.number == 2, f.number == 1:
			t.Elem = d.valueType(f)
		}
	}
	return t
}

func (d *decoder) tensorType(message field) *Type {
	t := &Type{}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			t.DType = d.dtype(f)
		case 2:
			t.Ranked = true
			for dim := range d.fields(f) {
				if dim.number == 1 {
					t.Shape = append(t.Shape, d.dim(dim))
				}
			}
		}
	}
	return t
}

func (d *decoder) dim(message field) Dim {
	dim := Dim{Size: -1}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			dim = Dim{Size: max(d.int(f), -1)}
		case 2:
			dim = Dim{Size: -1, Name: d.string(f)}
		}
	}
	return dim
}
