package cpu

import (
	"github.com/tenon-runtime/tenon/devices/cpu/internal/kernels"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/pages"
	"github.com/tenon-runtime/tenon/plugins"
)

type stream struct {
	runner     *kernels.Runner
	arena      pages.Block
	background bool
}

func (s *stream) Run(job *plugins.Job) (err error) {
	if job.Binding.ArenaSize > len(s.arena.Data) {
		s.arena.Free()
		if s.arena, err = pages.Allocate(job.Binding.ArenaSize); err != nil {
			return err
		}
		if s.background {
			s.arena.UseSmallPages()
		}
	}
	job.Binding.Resolve(s.arena.Data)
	return s.runner.Run(job.Program.(*kernels.Executable), job)
}

func (s *stream) Trim() { s.arena.Free() }

func (s *stream) Close() error {
	s.Trim()
	return nil
}
