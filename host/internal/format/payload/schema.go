// Package payload sends protobuf messages whose large fields are tensors' bytes,
// without copying those, and receives such fields straight into shared storage. What
// goes over the wire is ordinary protobuf.
package payload

import (
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Field returns the descriptor of a generated message's field of bytes, which may be
// repeated. It is for initialising variables, and panics if there is no such field.
func Field(message proto.Message, name protoreflect.Name) protoreflect.FieldDescriptor {
	descriptor := message.ProtoReflect().Descriptor()
	field := descriptor.Fields().ByName(name)
	if field == nil || field.Kind() != protoreflect.BytesKind || field.ContainingOneof() != nil {
		panic(fmt.Sprintf("%s has no plain field of bytes named %s", descriptor.FullName(), name))
	}
	return field
}

// Schema says which fields are payloads. They may be nested in other messages at any
// depth, but not in maps.
type Schema struct {
	payloads map[protoreflect.MessageDescriptor]protoreflect.FieldDescriptor
	reaches  sync.Map // whether a type of message can hold a payload
}

// NewSchema takes the payload fields, at most one for each type of message.
func NewSchema(fields ...protoreflect.FieldDescriptor) *Schema {
	s := &Schema{payloads: map[protoreflect.MessageDescriptor]protoreflect.FieldDescriptor{}}
	for _, field := range fields {
		s.payloads[field.ContainingMessage()] = field
	}
	return s
}

// leadsToPayload reports whether field holds messages that can have payloads in them.
func (s *Schema) leadsToPayload(field protoreflect.FieldDescriptor) bool {
	if field.Kind() != protoreflect.MessageKind || field.IsMap() {
		return false
	}
	reaches, known := s.reaches.Load(field.Message())
	if !known {
		reaches = s.search(field.Message(), map[protoreflect.MessageDescriptor]bool{})
		s.reaches.Store(field.Message(), reaches)
	}
	return reaches.(bool)
}

func (s *Schema) search(message protoreflect.MessageDescriptor, seen map[protoreflect.MessageDescriptor]bool) bool {
	if s.payloads[message] != nil {
		return true
	}
	seen[message] = true
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if inner := field.Message(); inner != nil && !field.IsMap() && !seen[inner] && s.search(inner, seen) {
			return true
		}
	}
	return false
}
