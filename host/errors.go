package host

import (
	"errors"

	"github.com/tenon-runtime/tenon/host/internal/run/exec"
	"github.com/tenon-runtime/tenon/host/internal/run/stream"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// The kinds of error, for [errors.Is].
var (
	// ErrUnsupported is for a model that uses something that Tenon or its device lacks.
	ErrUnsupported = errors.ErrUnsupported
	// ErrBadInput is for inputs whose names, dtypes, shapes or values the model cannot take.
	ErrBadInput = exec.ErrBadInput
	// ErrClosed is for a host or a model that has been closed.
	ErrClosed = stream.ErrClosed
	// ErrDeviceDied is for a load or a run whose device's process died on every attempt.
	ErrDeviceDied = client.ErrDied
	// ErrUnhealthy is for a load or a run that a device in a crash loop turned away.
	// The host goes on restarting the device, so a later one may succeed.
	ErrUnhealthy = supervisor.ErrUnhealthy
)

// MemoryError is for a load or a run that can never fit in [Limits.Memory]. Its
// fields Need, InUse and Limit are in bytes. Find it with [errors.As]. It is also for one that
// does not fit in a GPU's memory, and the fields are then 0.
type MemoryError = storage.LimitError
