package web

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Transfer bounds the time that a client takes to send a request, or to read its reply.
const Transfer = 2 * time.Minute

// statusClientGone is nginx's status for a client that hung up.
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

// Refuse answers with an error, whose gRPC code gives the HTTP status.
func Refuse(w http.ResponseWriter, r *http.Request, err error) {
	s := status.Convert(err)
	refuseWith(w, r, cmp.Or(statuses[s.Code()], http.StatusInternalServerError), s.Message())
}

// refuseWith answers at once, and then reads the rest of the body for a while. Most
// clients read nothing until they have sent it all, and would see only a broken pipe.
func refuseWith(w http.ResponseWriter, r *http.Request, code int, message string) {
	const patience = 5 * time.Second
	connection := http.NewResponseController(w)
	duplex := r.ContentLength != 0 && connection.EnableFullDuplex() == nil
	WriteJSON(w, code, map[string]string{"error": message})
	if !duplex || connection.Flush() != nil || connection.SetReadDeadline(time.Now().Add(patience)) != nil {
		return
	}
	rest := r.Body
	if b, guarded := rest.(*Body); guarded {
		rest = b.raw
	}
	if _, err := io.Copy(io.Discard, rest); err != nil {
		// What is left of the body must not be read as the next request.
		if conn, _, err := connection.Hijack(); err == nil {
			conn.Close()
		}
	}
}

// WriteJSON answers with a value that always encodes.
func WriteJSON(w http.ResponseWriter, code int, reply any) {
	data, _ := json.Marshal(reply)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	w.WriteHeader(code)
	_, _ = w.Write(data) // a client that has gone needs no answer
}
