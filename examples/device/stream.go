package main

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/plugins"
)

// stream keeps its memory from job to job, so a warm run allocates nothing.
type stream struct {
	// arena has the values that stay on the device. The host chooses their offsets.
	arena memory
	// These are for operands that lie in the host's memory.
	image, weights, result memory
	patch                  memory
}

func (s *stream) Run(job *plugins.Job) error {
	s.arena = s.arena.resized((job.Binding.ArenaSize + 3) / 4)
	for i := range job.Binding.Calls {
		call := &job.Binding.Calls[i]
		image := s.input(job, call, 0, &s.image)
		weights := s.input(job, call, 1, &s.weights)
		result, shared := s.locate(job, call.Node.Outputs[0], call.Outputs[0])
		if result == nil {
			s.result = s.result.resized(len(shared))
			result = s.result
		}
		if err := s.convolve(call, image, weights, result, job.Monitor); err != nil {
			return err
		}
		result.download(shared)
	}
	return nil
}

// input returns an input in the device's memory, uploading it to staging if need be.
func (s *stream) input(job *plugins.Job, call *abi.Call, i int, staging *memory) memory {
	own, shared := s.locate(job, call.Node.Inputs[i], call.Inputs[i])
	if own != nil {
		return own
	}
	*staging = staging.upload(shared)
	return *staging
}

// locate returns the elements of a dense operand, in whichever memory they lie.
func (s *stream) locate(job *plugins.Job, operand abi.Operand, view abi.View) (own memory, shared []float32) {
	region := job.Binding.Buffers[operand.Buffer]
	from, to := view.Offset, view.Offset+view.Len()
	if constant, ok := job.Program.(program)[operand.Buffer]; ok {
		return constant[from:to], nil
	}
	if region.Segment == 0 {
		return s.arena[region.Offset/4:][from:to], nil
	}
	return nil, abi.Elements[float32](region.Data)[from:to]
}

func (s *stream) Trim() { *s = stream{} }

func (s *stream) Close() error { return nil }
