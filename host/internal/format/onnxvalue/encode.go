package onnxvalue

import (
	"cmp"
	"errors"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/element"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/spool"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// MaxBytes is the most that a protobuf message can have.
const MaxBytes = 1<<31 - 1

// Write writes the message that holds a named value of the declared type.
func Write(w io.Writer, name string, value tensor.Value, declared *onnx.Type) error {
	if t := spool.Of(value); t != nil && declared.Kind != onnx.OptionalKind {
		return writeTensor(w, name, t)
	}
	var m message
	switch {
	case value == nil:
	case declared.Kind == onnx.OptionalKind: // an OptionalProto has the fields of a SequenceProto
		m.sequence(tensor.Sequence{value})
	default:
		m.value(value)
	}
	m.bytes(1, []byte(name))
	return m.flush(w, 0)
}

// writeTensor writes a TensorProto, and never holds all its elements.
func writeTensor(w io.Writer, name string, t *spool.Tensor) error {
	var m message
	m.tensorType(t.DType(), t.Shape())
	m.bytes(8, []byte(name))
	if t.DType() == tensor.String {
		err := t.EachString(func(_ int, text string) error {
			m.bytes(6, []byte(text))
			return m.flush(w, 0)
		})
		return cmp.Or(err, m.flush(w, 0))
	}
	size := t.DType().Size(abi.Layout{Dims: t.Shape()}.Len())
	m.data = protowire.AppendVarint(protowire.AppendTag(m.data, 9, protowire.BytesType), uint64(size))
	if err := m.flush(w, size); err != nil {
		return err
	}
	return t.WriteBytes(w)
}

// message is a protobuf under construction. The field numbers are those of onnx.proto and
// onnx-data.proto.
type message struct {
	data    []byte
	written int
	err     error
}

// flush writes what the message has so far. It fails if more bytes would not fit after that.
func (m *message) flush(w io.Writer, more int) error {
	m.written += len(m.data)
	if m.written > MaxBytes-more {
		return errors.New("the value passes protobuf's limit of 2 GiB")
	}
	if m.err == nil {
		_, m.err = w.Write(m.data)
	}
	m.data = m.data[:0]
	return m.err
}

func (m *message) int(field protowire.Number, n int64) {
	m.data = protowire.AppendVarint(protowire.AppendTag(m.data, field, protowire.VarintType), uint64(n))
}

func (m *message) bytes(field protowire.Number, data []byte) {
	m.data = protowire.AppendBytes(protowire.AppendTag(m.data, field, protowire.BytesType), data)
}

func (m *message) nested(field protowire.Number, v tensor.Value) {
	var inner message
	inner.value(v)
	m.bytes(field, inner.data)
	m.err = cmp.Or(m.err, inner.err)
}

func (m *message) value(v tensor.Value) {
	switch v := v.(type) {
	case *tensor.Tensor:
		m.tensor(v, v.Shape(), 0, v.Len())
	case tensor.Sequence:
		m.sequence(v)
	case tensor.Dict:
		m.dict(v)
	}
}

func (m *message) tensorType(dtype tensor.DType, shape []int) {
	for _, size := range shape {
		m.int(1, int64(size))
	}
	m.int(2, int64(dtype))
}

// tensor writes the elements from one index up to another.
func (m *message) tensor(t *tensor.Tensor, shape []int, from, to int) {
	m.tensorType(t.DType(), shape)
	if t.DType() == tensor.String {
		m.strings(6, t, from, to)
		return
	}
	m.err = cmp.Or(m.err, t.ViewBytes(func(data []byte) error {
		m.bytes(9, data[t.DType().Size(from):t.DType().Size(to)])
		return nil
	}))
}

func (m *message) strings(field protowire.Number, t *tensor.Tensor, from, to int) {
	texts, err := tensor.Read[string](t)
	m.err = cmp.Or(m.err, err)
	if err == nil {
		for _, text := range texts[from:to] {
			m.bytes(field, []byte(text))
		}
	}
}

// The kinds of item in a SequenceProto. The items of kind k are in field k+2.
const (
	tensorItems   = 1
	sequenceItems = 3
	mapItems      = 4
)

func (m *message) sequence(items tensor.Sequence) {
	kind := protowire.Number(tensorItems)
	for _, item := range items {
		switch item.(type) {
		case tensor.Sequence:
			kind = sequenceItems
		case tensor.Dict:
			kind = mapItems
		}
		m.nested(kind+2, item)
	}
	m.int(2, int64(kind))
}

func (m *message) dict(d tensor.Dict) {
	m.int(2, int64(d.Keys.DType()))
	if d.Keys.DType() == tensor.String {
		m.strings(4, d.Keys, 0, d.Keys.Len())
	} else {
		m.err = cmp.Or(m.err, element.View(d.Keys, tensor.Int64, func(keys []int64) {
			for _, key := range keys {
				m.int(3, key)
			}
		}))
	}
	var values message
	values.int(2, tensorItems)
	for i := range d.Values.Len() {
		var scalar message
		scalar.tensor(d.Values, nil, i, i+1)
		values.bytes(tensorItems+2, scalar.data)
		m.err = cmp.Or(m.err, scalar.err)
	}
	m.bytes(5, values.data)
}
