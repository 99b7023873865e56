package abi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
)

// Primitive is an operation that a device runs, with its attributes. It is one
// of the struct types of this package, held by value.
//
// Unless a primitive says otherwise, its operands have one dtype and are dense,
// though they may start at an offset, and it has one output, which overlaps no
// input. Any operand may be empty.
type Primitive interface{ traits() Traits }

// Traits are the freedoms that a primitive gives the host.
type Traits uint8

const (
	// Strided lets the inputs have any strides. Those of an epilogue always may.
	Strided Traits = 1 << iota
	// InPlace lets the output be the very memory of a dense input of the same width.
	InPlace
	// HasEpilogue lets a node have an epilogue.
	HasEpilogue
	// Updates says that the output is always the very memory of the first input, which is dense.
	Updates
)

// Has reports whether p has all the given traits.
func Has(p Primitive, traits Traits) bool { return p.traits()&traits == traits }

var primitives = map[string]reflect.Type{}

// define makes primitives known to [ParsePrimitive].
func define(list ...Primitive) {
	for _, p := range list {
		primitives[NameOf(p)] = reflect.TypeOf(p)
	}
}

// NameOf returns the name that p has in the protocol, such as "MatMul".
func NameOf(p Primitive) string { return reflect.TypeOf(p).Name() }

// ParsePrimitive builds a primitive from its name and its attributes in JSON.
// An attribute that it does not know is an error: a newer host means something
// by it, and ignoring it would give a wrong answer.
func ParsePrimitive(name string, attributes []byte) (Primitive, error) {
	kind, ok := primitives[name]
	if !ok {
		return nil, fmt.Errorf("unknown primitive %q", name)
	}
	p := reflect.New(kind)
	decoder := json.NewDecoder(bytes.NewReader(attributes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(p.Interface()); err != nil {
		return nil, fmt.Errorf("attributes of %s: %w", name, err)
	}
	return p.Elem().Interface().(Primitive), nil
}
