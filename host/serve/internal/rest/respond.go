package rest

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// statusClientGone is nginx's, and reaches only logs.
const statusClientGone = 499

var statuses = map[codes.Code]int{
	codes.InvalidArgument:   http.StatusBadRequest,
	codes.Unauthenticated:   http.StatusUnauthorized,
	codes.PermissionDenied:  http.StatusForbidden,
	codes.NotFound:          http.StatusNotFound,
	codes.ResourceExhausted: http.StatusRequestEntityTooLarge,
	codes.Canceled:          statusClientGone,
	codes.Unavailable:       http.StatusServiceUnavailable,
	codes.DeadlineExceeded:  http.StatusGatewayTimeout,
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func refuse(w http.ResponseWriter, r *http.Request, err error) {
	s := status.Convert(err)
	refuseWith(w, r, cmp.Or(statuses[s.Code()], http.StatusInternalServerError), s.Message())
}

// refuseWith answers at once, and then reads the rest of the body for a while. Most
// clients read nothing until they have sent it all, and would see only a broken pipe.
func refuseWith(w http.ResponseWriter, r *http.Request, code int, message string) {
	const patience = 5 * time.Second
	connection := http.NewResponseController(w)
	duplex := r.ContentLength != 0 && connection.EnableFullDuplex() == nil
	writeJSON(w, code, map[string]string{"error": message})
	if !duplex || connection.Flush() != nil || connection.SetReadDeadline(time.Now().Add(patience)) != nil {
		return
	}
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		// What is left of the body must not be read as the next request.
		if conn, _, err := connection.Hijack(); err == nil {
			conn.Close()
		}
	}
}

func writeJSON(w http.ResponseWriter, code int, reply any) {
	if message, ok := reply.(proto.Message); ok {
		reply = plainMessage(message.ProtoReflect())
	}
	data, _ := json.Marshal(reply) // replies are maps of strings, integers and booleans
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	w.WriteHeader(code)
	_, _ = w.Write(data) // a client that has gone needs no answer
}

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
