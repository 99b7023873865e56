package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"

	"github.com/tenon-runtime/tenon/host/internal/compile/signature"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/opcall"
)

// maxAttempts bounds the processes that one call may lose.
const maxAttempts = 4

// crashStatus is how Go's runtime ends a process that cannot go on. One that was killed
// from outside has another status, or none.
const crashStatus = 2

var errCrowded = errors.New("the sandbox's address space is used up")

// sandbox is a place in an op's pool. It keeps the place while its process is replaced,
// so a call that is repeated does not queue again.
type sandbox struct {
	op      *Op
	process *process // nil until it is needed
	started bool
	// starting is not nil while a process is on its way.
	starting chan startup

	// These are kept to spare each call their memory.
	request opcall.Message
	binding signature.Binding
}

type startup struct {
	process *process
	err     error
}

func (*sandbox) Usable() bool               { return true }
func (*sandbox) Trim(context.Context) error { return nil }

// Close ends the process, and returns once it can touch no memory.
func (s *sandbox) Close() {
	if s.starting != nil { // only the op's end closes such a sandbox, and that ends the start
		s.process, s.starting = (<-s.starting).process, nil
	}
	if s.process != nil {
		s.process.close()
		s.process = nil
	}
}

// supervise calls use with a live process, and again with another if something other
// than the op ends that one.
func (s *sandbox) supervise(ctx context.Context, use func(*process) error) error {
	for attempt := 1; ; attempt++ {
		err := s.ensureProcess(ctx)
		if err == nil {
			err = use(s.process)
		}
		if s.process != nil && s.process.spoiled {
			s.Close()
		}
		if err == nil {
			return nil
		}
		exit, exited := errors.AsType[*exec.ExitError](err)
		switch {
		case s.op.life.Err() != nil:
			return context.Cause(s.op.life)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case exited && touchedForbiddenMemory(exit):
			return failf("it wrote to an input, and inputs are read-only")
		case exited && exit.ExitCode() == crashStatus:
			return failf("it crashed its sandbox: %s", err.Error())
		case !errors.Is(err, client.ErrDied) && !errors.Is(err, errCrowded):
			return err
		case attempt == maxAttempts:
			return fmt.Errorf("gave up after %d sandboxes: %w", attempt, err)
		}
		s.op.log.Warn("repeating a call in a new sandbox", "cause", err)
	}
}

func touchedForbiddenMemory(exit *exec.ExitError) bool {
	status, ok := exit.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && status.Signal() == syscall.SIGSEGV
}

// ensureProcess leaves a start running if ctx ends. Otherwise callers whose deadlines are
// shorter than a start would never get a sandbox again.
func (s *sandbox) ensureProcess(ctx context.Context) error {
	if s.process != nil && s.process.Err() == nil {
		return nil
	}
	if s.starting == nil {
		s.Close()
		if s.started {
			s.op.restarts.Add(1)
		}
		starting := make(chan startup, 1)
		s.started, s.starting = true, starting
		go func() {
			p, err := startProcess(s.op)
			starting <- startup{p, err}
		}()
	}
	select {
	case started := <-s.starting:
		s.process, s.starting = started.process, nil
		return started.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
