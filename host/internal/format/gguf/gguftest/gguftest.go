// Package gguftest writes GGUF files for tests.
package gguftest

import (
	"encoding/binary"
	"maps"
	"reflect"
	"slices"
)

// The codes of some types of tensors.
const (
	F32 = 0
	F16 = 1
	Q8  = 8
	IQ2 = 16
)

// File is a file to be. Its metadata may have strings, booleans, sized numbers and slices of them.
type File struct {
	Metadata map[string]any
	Tensors  map[string]Tensor
}

// Tensor has its outermost axis first.
type Tensor struct {
	Type  uint32
	Shape []int
	Data  []byte
}

var codes = map[reflect.Kind]uint32{
	reflect.Uint8: 0, reflect.Int8: 1, reflect.Uint16: 2, reflect.Int16: 3, reflect.Uint32: 4, reflect.Int32: 5, reflect.Float32: 6,
	reflect.Bool: 7, reflect.String: 8, reflect.Slice: 9, reflect.Uint64: 10, reflect.Int64: 11, reflect.Float64: 12,
}

// Bytes returns the file.
func (f File) Bytes() []byte {
	alignment := 32
	if given, ok := f.Metadata["general.alignment"].(uint32); ok {
		alignment = int(given)
	}
	pad := func(b []byte) []byte { return append(b, make([]byte, -len(b)&(alignment-1))...) }
	header := add([]byte("GGUF"), uint32(3), uint64(len(f.Tensors)), uint64(len(f.Metadata)))
	for _, key := range slices.Sorted(maps.Keys(f.Metadata)) {
		header = add(header, key, codes[reflect.TypeOf(f.Metadata[key]).Kind()], f.Metadata[key])
	}
	var data []byte
	for _, name := range slices.Sorted(maps.Keys(f.Tensors)) {
		t := f.Tensors[name]
		header, data = add(header, name, uint32(len(t.Shape))), pad(data)
		for _, size := range slices.Backward(t.Shape) {
			header = add(header, uint64(size))
		}
		header, data = add(header, t.Type, uint64(len(data))), append(data, t.Data...)
	}
	if data == nil {
		return header
	}
	return append(pad(header), data...)
}

func add(b []byte, values ...any) []byte {
	for _, given := range values {
		switch v := reflect.ValueOf(given); v.Kind() {
		case reflect.String:
			b = append(add(b, uint64(v.Len())), v.String()...)
		case reflect.Slice:
			b = add(b, codes[v.Type().Elem().Kind()], uint64(v.Len()))
			for i := range v.Len() {
				b = add(b, v.Index(i).Interface())
			}
		default:
			var err error
			if b, err = binary.Append(b, binary.LittleEndian, given); err != nil {
				panic(err)
			}
		}
	}
	return b
}
