package onnxtest

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// Message is an encoded protobuf message. Its methods append a field, so that a
// test can write what [Encode] would not.
type Message []byte

// Int appends a varint field.
func (m Message) Int(number protowire.Number, value int64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, number, protowire.VarintType), uint64(value))
}

// Float appends a float field.
func (m Message) Float(number protowire.Number, value float32) Message {
	return protowire.AppendFixed32(protowire.AppendTag(m, number, protowire.Fixed32Type), math.Float32bits(value))
}

// Bytes appends a field of bytes, or a nested message.
func (m Message) Bytes(number protowire.Number, value []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, number, protowire.BytesType), value)
}

// Text appends a string field for each value.
func (m Message) Text(number protowire.Number, values ...string) Message {
	for _, value := range values {
		m = m.Bytes(number, []byte(value))
	}
	return m
}

// repeated appends a nested message for each value.
func repeated[T any](m Message, number protowire.Number, values []T, encode func(T) []byte) Message {
	for _, value := range values {
		m = m.Bytes(number, encode(value))
	}
	return m
}
