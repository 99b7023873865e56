package plugins_test

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/plugins"
)

// This is the main function of a whole device, which runs the reference kernels. Built as
// tenon-device-plain and put on PATH, it serves `tenon run --device plain`.
func Example() {
	plugins.Serve(func(plugins.Settings) (plugins.Device, error) { return device{}, nil })
}

type device struct{}

func (device) Describe() abi.Description                       { return abi.Description{Name: "plain"} }
func (device) Supports(node *abi.Node) error                   { return reference.Supports(node) }
func (device) Attach(abi.SegmentID, []byte) error              { return nil }
func (device) Detach(abi.SegmentID)                            {}
func (device) Prepare(*abi.Program) (plugins.Program, error)   { return program{}, nil }
func (device) OpenStream(abi.Priority) (plugins.Stream, error) { return &stream{}, nil }
func (device) Close() error                                    { return nil }

// program is empty, since the kernels read constants where they lie.
type program struct{}

func (program) HostBytes() int { return 0 }
func (program) Release()       {}

type stream struct{ arena []uint64 }

func (s *stream) Run(job *plugins.Job) error {
	if words := (job.Binding.ArenaSize + 7) / 8; words > len(s.arena) {
		s.arena = make([]uint64, words)
	}
	job.Binding.Resolve(abi.Bytes(s.arena))
	for i := range job.Binding.Calls {
		if job.Monitor.Cancelled() {
			return plugins.ErrCancelled
		}
		if err := reference.Run(&job.Binding.Calls[i]); err != nil {
			return err
		}
		job.Monitor.Advance()
	}
	return nil
}

func (s *stream) Trim()      { s.arena = nil }
func (*stream) Close() error { return nil }
