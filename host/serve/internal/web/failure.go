package web

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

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

func statusOf(err error) int {
	return cmp.Or(statuses[status.Code(err)], http.StatusInternalServerError)
}

// Failure is a gRPC status with what OpenAI's errors add to one: the parameter at fault, and a
// code for programs. Either may be empty.
type Failure struct {
	Err         error
	Param, Code string
}

func (f Failure) Error() string { return f.Err.Error() }

// GRPCStatus is for package status.
func (f Failure) GRPCStatus() *status.Status { return status.Convert(f.Err) }

// ErrorBody returns an error in the form of the protocol that a request's path belongs to.
func ErrorBody(r *http.Request, err error) any {
	body := errorAt(r.URL.Path, err)
	if r.URL.Path == "/v1/rerank" || r.URL.Path == "/v2/rerank" { // Cohere's clients look here.
		body["message"] = status.Convert(err).Message()
	}
	return body
}

func errorAt(path string, err error) map[string]any {
	message, code := status.Convert(err).Message(), statusOf(err)
	switch {
	case strings.HasPrefix(path, "/v1/"):
		failure, _ := errors.AsType[Failure](err)
		kind := "invalid_request_error"
		if code >= http.StatusInternalServerError {
			kind = "server_error"
		} else if code == http.StatusUnauthorized {
			failure.Code = "invalid_api_key"
		}
		return map[string]any{"error": map[string]any{"message": message, "type": kind, "param": orNull(failure.Param), "code": orNull(failure.Code)}}
	case strings.HasPrefix(path, "/v2"):
		return map[string]any{"error": message}
	case code == http.StatusServiceUnavailable:
		return map[string]any{"error": message, "error_type": "Overloaded"}
	case code >= http.StatusInternalServerError:
		return map[string]any{"error": message, "error_type": "Backend"}
	}
	return map[string]any{"error": message, "error_type": "Validation"}
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
