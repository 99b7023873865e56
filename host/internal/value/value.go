package value

import (
	"encoding/binary"
	"fmt"
)

// Value is a *[Tensor], a [Sequence], a [Dict], or nil for an empty optional. An
// optional that holds something is that thing.
//
// Lowering uses the same containers around its own kind of tensor.
type Value = any

// Sequence is an ordered list of values.
type Sequence []Value

// Dict pairs each element of one tensor of rank 1 with that of another.
type Dict struct{ Keys, Values Value }

// Map returns v with each of its tensors, in order, replaced by what f returns.
func Map[T any](v Value, f func(T) Value) Value {
	switch v := v.(type) {
	case T:
		return f(v)
	case Sequence:
		return MapAll(v, f)
	case Dict:
		return Dict{Keys: Map(v.Keys, f), Values: Map(v.Values, f)}
	}
	return v
}

// MapAll is Map for each of several values.
func MapAll[T any](values []Value, f func(T) Value) Sequence {
	mapped := make(Sequence, len(values))
	for i, v := range values {
		mapped[i] = Map(v, f)
	}
	return mapped
}

// Leaves appends the tensors of values, in order, to list.
func Leaves[T any](list []T, values ...Value) []T {
	for _, v := range values {
		switch v := v.(type) {
		case T:
			list = append(list, v)
		case Sequence:
			list = Leaves(list, v...)
		case Dict:
			list = Leaves(list, v.Keys, v.Values)
		}
	}
	return list
}

// Clone returns another owner's hold on each tensor of v.
func Clone(v Value) Value { return Map(v, func(t *Tensor) Value { return t.Clone() }) }

// Release releases each tensor of the values.
func Release(values ...Value) {
	var few [8]*Tensor
	for _, t := range Leaves(few[:0], values...) {
		t.Release()
	}
}

// Kind says what sort of thing v is, for an error.
func Kind(v Value) string {
	if items, ok := Items(v); ok {
		return fmt.Sprintf("a sequence of %d", len(items))
	}
	switch v.(type) {
	case nil:
		return "nothing"
	case Dict:
		return "a dictionary"
	}
	return fmt.Sprint(v)
}

// AppendSignature encodes what lowering takes for granted: structure, dtypes and ranks.
func AppendSignature(signature []byte, values []Value) []byte {
	const none, sequence, dict = 0xFF, 0xFE, 0xFD // no dtype has these numbers
	for _, v := range values {
		switch v := v.(type) {
		case *Tensor:
			signature = binary.AppendUvarint(append(signature, byte(v.DType)), uint64(len(v.Dims)))
		case Sequence:
			signature = AppendSignature(binary.AppendUvarint(append(signature, sequence), uint64(len(v))), v)
		case Dict:
			signature = AppendSignature(append(signature, dict), []Value{v.Keys, v.Values})
		default:
			signature = append(signature, none)
		}
	}
	return signature
}
