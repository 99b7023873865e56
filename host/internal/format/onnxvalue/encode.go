package onnxvalue

import (
	"cmp"
	"errors"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tenon-runtime/tenon/host/internal/format/element"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// MaxBytes is the most that a protobuf message can have.
const MaxBytes = 1<<31 - 1

// Write writes the message that holds a named value of the declared type.
func Write(w io.Writer, name string, value tensor.Value, declared *onnx.Type) error {
	var m message
	nameField := protowire.Number(1)
	switch {
	case value == nil:
	case declared.Kind == onnx.OptionalKind: // an OptionalProto has the fields of a SequenceProto
		m.sequence(tensor.Sequence{value})
	default:
		if _, plain := value.(*tensor.Tensor); plain {
			nameField = 8
		}
		m.value(value)
	}
	m.bytes(nameField, []byte(name))
	if len(m.data) > MaxBytes {
		return errors.New("the value passes protobuf's limit of 2 GiB")
	}
	if m.err == nil {
		_, m.err = w.Write(m.data)
	}
	return m.err
}

// message is a protobuf under construction. The field numbers are those of onnx.proto and
// onnx-data.proto.
type message struct {
	data []byte
	err  error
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

// tensor writes the elements from one index up to another.
func (m *message) tensor(t *tensor.Tensor, shape []int, from, to int) {
	for _, size := range shape {
		m.int(1, int64(size))
	}
	m.int(2, int64(t.DType()))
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
