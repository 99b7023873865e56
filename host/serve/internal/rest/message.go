package rest

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// plainMessage prepares a message without maps for package json. protojson will not do:
// it quotes 64-bit integers, which perf_analyzer reads as numbers.
func plainMessage(m protoreflect.Message) map[string]any {
	object, fields := map[string]any{}, m.Descriptor().Fields()
	for i := range fields.Len() {
		switch field := fields.Get(i); {
		case field.IsList():
			list := m.Get(field).List()
			items := make([]any, list.Len())
			for i := range items {
				items[i] = plainValue(field, list.Get(i))
			}
			object[field.TextName()] = items
		case m.Has(field) || !field.HasPresence():
			object[field.TextName()] = plainValue(field, m.Get(field))
		}
	}
	return object
}

func plainValue(field protoreflect.FieldDescriptor, v protoreflect.Value) any {
	switch field.Kind() {
	case protoreflect.MessageKind:
		return plainMessage(v.Message())
	case protoreflect.EnumKind:
		return field.Enum().Values().ByNumber(v.Enum()).Name()
	}
	return v.Interface()
}

func plainAll[M proto.Message](messages []M) []any {
	items := make([]any, len(messages))
	for i, m := range messages {
		items[i] = plainMessage(m.ProtoReflect())
	}
	return items
}
