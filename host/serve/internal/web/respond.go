package web

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"
)

// Transfer bounds the time that a client takes to send a request, or to read its reply.
const Transfer = 2 * time.Minute

// Refuse answers with an error, whose gRPC code gives the HTTP status.
func Refuse(w http.ResponseWriter, r *http.Request, err error) {
	refuseWith(w, r, statusOf(err), err)
}

// refuseWith answers at once, and then reads the rest of the body for a while. Most
// clients read nothing until they have sent it all, and would see only a broken pipe.
func refuseWith(w http.ResponseWriter, r *http.Request, code int, err error) {
	const patience = 5 * time.Second
	connection := http.NewResponseController(w)
	duplex := r.ContentLength != 0 && connection.EnableFullDuplex() == nil
	WriteJSON(w, code, ErrorBody(r, err))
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
	Write(w, code, "application/json", data)
}

// Write answers with a whole body.
func Write(w http.ResponseWriter, code int, contentType string, data []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(Transfer)) // a wrapped writer may have none
	w.WriteHeader(code)
	_, _ = w.Write(data) // a client that has gone needs no answer
}
