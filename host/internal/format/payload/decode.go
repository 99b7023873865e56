package payload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// Two bytes on the wire can make a tensor, a message or a level of recursion, so those are bounded.
const (
	maxParts = 1 << 14
	maxDepth = 32
)

var errCutShort = errors.New("a field runs past the end of its message")

// Decode reads data into the message. Each payload is copied once, to shared storage.
func (m *Message) Decode(data mem.BufferSlice) error {
	m.Release()
	proto.Reset(m.Header)
	d := decoder{Message: m, in: data.Reader()}
	defer d.in.Close()
	if err := d.message(m.Header.ProtoReflect(), d.in.Remaining(), 0); err != nil {
		m.Release()
		return fmt.Errorf("cannot decode a %s: %w", m.Header.ProtoReflect().Descriptor().Name(), err)
	}
	return nil
}

// decoder walks the nested messages to find their payloads. It gathers the other
// fields, and leaves them to the stock decoder.
type decoder struct {
	*Message
	in    *mem.Reader
	plain []byte // gathered fields of the message at hand
	parts int
}

func (d *decoder) message(into protoreflect.Message, size, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("messages are nested more than %d deep", maxDepth)
	}
	descriptor := into.Descriptor()
	for end := d.in.Remaining() - size; d.in.Remaining() > end; {
		start := len(d.plain)
		number, length, delimited, err := d.prefix(end)
		if err != nil {
			return err
		}
		field := descriptor.Fields().ByNumber(number)
		isPayload := field == d.schema.payloads[descriptor]
		if field == nil || !delimited || !isPayload && field.Kind() != protoreflect.MessageKind {
			d.gather(length)
			continue
		}
		d.parts++
		if d.parts > maxParts {
			return fmt.Errorf("it has more than %d parts", maxParts)
		}
		if field.IsMap() {
			d.gather(length)
			continue
		}
		d.plain = d.plain[:start]
		if isPayload {
			err = d.payload(into.Interface(), field, length)
		} else if err = d.flush(into); err == nil { // first, since the last member of a oneof wins
			err = d.message(open(into, field), length, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return d.flush(into)
}

// prefix gathers a field up to its content, of which it returns the length. The
// message ends when end bytes remain.
func (d *decoder) prefix(end int) (number protowire.Number, length int, delimited bool, err error) {
	tag, err := d.varint()
	if err != nil {
		return 0, 0, false, err
	}
	number, kind := protowire.DecodeTag(tag)
	var size uint64
	switch kind {
	case protowire.VarintType:
		_, err = d.varint()
	case protowire.Fixed32Type:
		size = 4
	case protowire.Fixed64Type:
		size = 8
	case protowire.BytesType:
		size, err = d.varint()
	default:
		err = fmt.Errorf("field %d has the wire type %d, which proto3 lacks", number, kind)
	}
	if left := d.in.Remaining() - end; err == nil && (left < 0 || size > uint64(left)) {
		err = errCutShort
	}
	return number, int(size), kind == protowire.BytesType, err
}

func (d *decoder) gather(length int) {
	d.plain = slices.Grow(d.plain, length)[:len(d.plain)+length]
	_, _ = io.ReadFull(d.in, d.plain[len(d.plain)-length:]) // prefix checked the length
}

func (d *decoder) varint() (uint64, error) {
	v, err := binary.ReadUvarint(d.in)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	d.plain = protowire.AppendVarint(d.plain, v)
	return v, err
}

func (d *decoder) flush(into protoreflect.Message) error {
	plain := d.plain
	d.plain = d.plain[:0]
	return proto.UnmarshalOptions{Merge: true}.Unmarshal(plain, into.Interface())
}

func (d *decoder) payload(owner proto.Message, field protoreflect.FieldDescriptor, length int) error {
	if d.Into != nil {
		if length > len(d.Into) {
			return fmt.Errorf("it has %d bytes of %s, and only %d were to come", length, field.Name(), len(d.Into))
		}
		_, err := io.ReadFull(d.in, d.Into[:length])
		d.Into = d.Into[length:]
		return err
	}
	if !field.IsList() {
		d.drop(owner)
	}
	t, err := tensor.Fill(tensor.Uint8, []int{length}, func(data []byte) error {
		_, err := io.ReadFull(d.in, data)
		return err
	})
	if err == nil {
		d.payloads[owner] = append(d.payloads[owner], t)
	}
	return err
}

// open returns the message that the next occurrence of field is read into.
func open(message protoreflect.Message, field protoreflect.FieldDescriptor) protoreflect.Message {
	if field.IsList() {
		return message.Mutable(field).List().AppendMutable().Message()
	}
	return message.Mutable(field).Message()
}
