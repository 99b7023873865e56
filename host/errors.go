package host

import (
	"errors"

	"github.com/tenon-runtime/tenon/host/internal/exec"
	"github.com/tenon-runtime/tenon/host/internal/stream"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// The kinds of error, for [errors.Is].
var (
	// ErrUnsupported is for a model that uses something that Tenon or its device lacks.
	ErrUnsupported = errors.ErrUnsupported
	// ErrBadInput is for inputs whose names, dtypes or shapes the model cannot take.
	ErrBadInput = exec.ErrBadInput
	// ErrClosed is for a host or a model that has been closed.
	ErrClosed = stream.ErrClosed
	// ErrDeviceDied is for a run whose device's process ended. The next run starts another.
	ErrDeviceDied = client.ErrDied
)

// MemoryError is for a load or a run that can never fit in [Limits.Memory]. Its
// fields Need, InUse and Limit are in bytes. Find it with [errors.As].
type MemoryError = storage.LimitError
