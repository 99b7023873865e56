package client

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
)

var (
	// ErrDied is wrapped by every error that comes of a device's process having ended.
	ErrDied = errors.New("the device's process died")
	// ErrKilled also matches a death that came from outside: a signal that kills or
	// stops. Such a death says little about what the process was running.
	ErrKilled = errors.New("the device's process was killed from outside")

	errStopped = errors.New("it was stopped, so the host killed it")
)

func hang(symptom string) error { return errors.New(symptom + ", so the host killed it") }

// death is how a process ended.
type death struct {
	error
	status  error // an [exec.ExitError], or nil
	outside bool
}

func (d death) Unwrap() error { return d.status }

func (d death) Is(kind error) bool { return kind == ErrDied || kind == ErrKilled && d.outside }

// killFor kills the process. Its death reports the first reason given.
func (p *process) killFor(reason error) {
	if !p.reaped.Load() {
		p.killReason.CompareAndSwap(nil, &reason)
		p.kill()
	}
}

// death describes the end of a process that has been reaped.
func (p *process) death(device string) error {
	outside := p.endedBy(syscall.SIGKILL) || p.endedBy(syscall.SIGTERM)
	if killReason := p.killReason.Load(); killReason != nil {
		outside = errors.Is(*killReason, errStopped)
	}
	return death{fmt.Errorf("device %s: %w: %s", device, ErrDied, p.describeExit()), p.status, outside}
}

func (p *process) endedBy(signal syscall.Signal) bool {
	var exit *exec.ExitError
	if !errors.As(p.status, &exit) {
		return false
	}
	status, ok := exit.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && status.Signal() == signal
}

// describeExit says how the child ended. It must have been reaped.
func (p *process) describeExit() string {
	text := "exit status 0"
	if killReason := p.killReason.Load(); killReason != nil {
		text = (*killReason).Error()
	} else if p.status != nil {
		text = p.status.Error()
	}
	if words := p.output.lastLines(); words != "" {
		text += "; it said:\n" + words
	}
	return text
}
