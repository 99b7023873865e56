// Package cpu is Tenon's CPU device.
package cpu

import (
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/pages"
	"github.com/tenon-runtime/tenon/plugins"
)

type device struct{}

// New makes a CPU device.
func New(plugins.Settings) (plugins.Device, error) { return device{}, nil }

func (device) Describe() abi.Description {
	return abi.Description{Name: "cpu", Detail: "reference kernels"}
}
func (device) Supports(node *abi.Node) error                   { return reference.Supports(node) }
func (device) Attach(abi.SegmentID, []byte) error              { return nil }
func (device) Detach(abi.SegmentID)                            {}
func (device) Prepare(*abi.Program) (plugins.Program, error)   { return program{}, nil }
func (device) OpenStream(abi.Priority) (plugins.Stream, error) { return &stream{}, nil }
func (device) Close() error                                    { return nil }

type program struct{}

func (program) HostBytes() int { return 0 }
func (program) Release()       {}

type stream struct{ arena pages.Block }

func (s *stream) Run(job *plugins.Job) (err error) {
	if job.Binding.ArenaSize > len(s.arena.Data) {
		s.arena.Free()
		if s.arena, err = pages.Allocate(job.Binding.ArenaSize); err != nil {
			return err
		}
	}
	job.Binding.Resolve(s.arena.Data)
	for i := range job.Binding.Calls {
		if job.Monitor.Cancelled() {
			return plugins.ErrCancelled
		}
		call := &job.Binding.Calls[i]
		if err := reference.Run(call); err != nil {
			return fmt.Errorf("%s: %w", call.Node.Label, err)
		}
		job.Monitor.Advance()
	}
	return nil
}

func (s *stream) Trim() { s.arena.Free() }

func (s *stream) Close() error {
	s.Trim()
	return nil
}
