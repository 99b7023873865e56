package service

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/internal/storage"
)

var errTooLarge = errors.New("too large")

// Status turns an error into what a client of any protocol is told: its cause and a gRPC
// code. An error of no known kind gets the code fallback.
func Status(err error, fallback codes.Code) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	code := fallback
	_, overLimit := errors.AsType[*host.MemoryError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return status.Error(codes.DeadlineExceeded, "the request timed out")
	case errors.Is(err, context.Canceled):
		code = codes.Canceled
	case errors.Is(err, host.ErrBadInput), errors.Is(err, host.ErrUnsupported):
		return status.Error(codes.InvalidArgument, err.Error())
	case overLimit && !storage.IsPassing(err), errors.Is(err, errTooLarge):
		code = codes.ResourceExhausted
	case overLimit, errors.Is(err, host.ErrUnhealthy), errors.Is(err, host.ErrClosed):
		code = codes.Unavailable
	}
	return status.Error(code, Cause(err.Error()))
}

// Cause returns the first line of a failure. The other lines are the stack trace and the
// output of an op or a device, which can hold other clients' data and belong in the log.
func Cause(failure string) string {
	cause, _, _ := strings.Cut(failure, "\n")
	return strings.ToValidUTF8(strings.TrimSuffix(cause, "; it said:"), "?")
}
