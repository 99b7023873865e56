package payload

import (
	"errors"
	"fmt"
	"math"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// MaxSize is the most bytes that a protobuf message can have.
const MaxSize = math.MaxInt32

var errStrings = errors.New("a tensor of strings has no bytes of its own to be a payload")

// Encode returns the message's bytes, and releases the message. The payloads are in
// them by reference, and stay pinned until the buffers are freed or collected.
func (m *Message) Encode() (mem.BufferSlice, error) {
	defer m.Release()
	data, err := m.encode(m.Header.ProtoReflect())
	if err == nil && len(m.payloads) > 0 {
		err = errors.New("a payload was attached to a message that has no place for it")
	}
	if err == nil && data.Len() > MaxSize {
		err = fmt.Errorf("the message has %d bytes, and protobuf stops at 2 GiB", data.Len())
	}
	if err != nil {
		data.Free()
		return nil, err
	}
	return data, nil
}

// encode returns what it has so far with an error, for the caller to free.
func (m *Message) encode(message protoreflect.Message) (mem.BufferSlice, error) {
	// Protobuf takes fields in any order, so those without payloads go first, together.
	plain := message.New()
	plain.SetUnknown(message.GetUnknown())
	var nested []protoreflect.FieldDescriptor
	for field, v := range message.Range {
		if m.schema.leadsToPayload(field) {
			nested = append(nested, field)
		} else {
			plain.Set(field, v)
		}
	}
	header, err := proto.Marshal(plain.Interface())
	if err != nil {
		return nil, err
	}
	data := mem.BufferSlice{mem.SliceBuffer(header)}
	for _, field := range nested {
		for _, inner := range messagesIn(message, field) {
			content, err := m.encode(inner)
			data = appendField(data, field, content...)
			if err != nil {
				return data, err
			}
		}
	}
	return m.appendPayloads(data, message)
}

func (m *Message) appendPayloads(data mem.BufferSlice, owner protoreflect.Message) (mem.BufferSlice, error) {
	field := m.schema.payloads[owner.Descriptor()]
	if field == nil {
		return data, nil
	}
	for _, t := range m.payloads[owner.Interface()] {
		content, err := lend(t)
		if err != nil {
			return data, err
		}
		data = appendField(data, field, content)
	}
	m.drop(owner.Interface())
	return data, nil
}

func messagesIn(message protoreflect.Message, field protoreflect.FieldDescriptor) []protoreflect.Message {
	if !field.IsList() {
		return []protoreflect.Message{message.Get(field).Message()}
	}
	list := message.Get(field).List()
	messages := make([]protoreflect.Message, list.Len())
	for i := range messages {
		messages[i] = list.Get(i).Message()
	}
	return messages
}

func appendField(data mem.BufferSlice, field protoreflect.FieldDescriptor, content ...mem.Buffer) mem.BufferSlice {
	prefix := protowire.AppendTag(make([]byte, 0, 16), field.Number(), protowire.BytesType)
	prefix = protowire.AppendVarint(prefix, uint64(mem.BufferSlice(content).Len()))
	return append(append(data, mem.SliceBuffer(prefix)), content...)
}

// lend returns a buffer of t's bytes, with a hold of its own on them.
func lend(t *tensor.Tensor) (buffer mem.Buffer, err error) {
	if t.DType() == tensor.String {
		return nil, errStrings
	}
	err = t.ViewBytes(func(data []byte) error {
		if mem.IsBelowBufferPoolingThreshold(cap(data)) { // gRPC would never give these back
			buffer = mem.Copy(data, nil)
		} else {
			buffer = mem.NewBuffer(&data, loan{t.Clone()})
		}
		return nil
	})
	return buffer, err
}

// loan poses as the pool of one buffer, to learn when the transport is done with it.
// gRPC may drop the frames of a vanished peer without freeing them. The loan then
// becomes garbage with the buffer, and the collector releases its tensor.
type loan struct{ held *tensor.Tensor }

func (l loan) Put(*[]byte) { l.held.Release() }

func (loan) Get(length int) *[]byte { return new(make([]byte, length)) }
