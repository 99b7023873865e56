package tasks

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host/serve/internal/web"
)

// eventPatience is how long a client may leave an event unread. It holds a slot of its model meanwhile.
const eventPatience = 10 * time.Second

// encode fails only for a number that JSON lacks.
func encode(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, status.Errorf(codes.Internal, "the model's answer cannot be sent: %v", err)
	}
	return data, nil
}

// SetHeader sets a header of the reply.
func (c *Call) SetHeader(name, value string) { c.writer.Header().Set(name, value) }

func (c *Call) reply(reply any, err error) error {
	if err != nil || reply == nil {
		return err
	}
	if text, ok := reply.(Text); ok {
		web.Write(c.writer, http.StatusOK, text.ContentType, []byte(text.Body))
		return nil
	}
	data, err := encode(reply)
	if err == nil {
		web.Write(c.writer, http.StatusOK, "application/json", data)
	}
	return err
}

func (c *Call) refuse(err error) {
	if !c.ran {
		c.Service.CountRefusal(c.Record.Model, err)
	}
	if c.streaming {
		_ = c.Send(web.ErrorBody(c.Request, err)) // a client that has gone needs no answer
	} else {
		web.Refuse(c.writer, c.Request, err)
	}
}

// Send sends a value as a server-sent event. Until the first, an error still gets its HTTP status.
func (c *Call) Send(event any) error {
	data, err := encode(event)
	if err != nil {
		return err
	}
	return c.SendData(data)
}

// SendData is Send for one line of text.
func (c *Call) SendData(data []byte) error {
	if !c.streaming {
		c.streaming = true
		header := c.writer.Header()
		header.Set("Content-Type", "text/event-stream")
		header.Set("Cache-Control", "no-store")
		header.Set("X-Accel-Buffering", "no") // or nginx would hold events back
	}
	// A wrapped writer may have neither deadlines nor Flush. A flush that fails makes the next write fail.
	connection := http.NewResponseController(c.writer)
	_ = connection.SetWriteDeadline(time.Now().Add(eventPatience))
	if _, err := fmt.Fprintf(c.writer, "data: %s\n\n", data); err != nil {
		return status.Error(codes.Canceled, "the client has stopped reading")
	}
	_ = connection.Flush()
	_ = connection.SetWriteDeadline(time.Time{}) // HTTP/2 would end a stream that only waits for the model
	return nil
}
