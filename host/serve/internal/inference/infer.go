package inference

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/watch"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Request is an inference whose inputs have yet to be read.
type Request struct {
	*pb.InferRequest
	Data  Data
	Claim *Claim
}

// Data has the elements of a request's inputs, in one of the protocol's forms.
type Data interface {
	// Read is called in order for each input that is not in shared memory.
	Read(index int, dtype tensor.DType, shape []int) (*tensor.Tensor, error)
	// End fails if anything is left over.
	End() error
}

// Reply is the answer to a request.
type Reply struct {
	*pb.InferResponse
	// Tensors has each output, or nil for one that went to shared memory.
	Tensors []*tensor.Tensor
}

// Release lets go of the outputs.
func (r *Reply) Release() {
	for _, t := range r.Tensors {
		t.Release()
	}
}

// Infer checks a request, and runs it in its turn.
func (s *Service) Infer(ctx context.Context, r Request) (reply *Reply, err error) {
	err = s.withModel(ctx, r.GetModelName(), r.GetModelVersion(), func(ctx context.Context, m *repository.Model) (err error) {
		reply, err = s.infer(ctx, m, r)
		return err
	})
	return reply, err
}

func (s *Service) infer(ctx context.Context, m *repository.Model, r Request) (*Reply, error) {
	priority, timeout, err := scheduleOf(r.GetParameters(), m.Priority)
	if err != nil {
		return nil, err
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	wanted, err := s.wantedOutputs(m, r.GetOutputs())
	defer wanted.release()
	if err != nil {
		return nil, err
	}
	inputs, settings := tensor.Map{}, Parameters(r.GetParameters()).settings()
	if err = s.readInputs(inputs, m, r); err == nil {
		err = r.Claim.growForTokensOf(m, inputs, settings)
	}
	if err != nil {
		inputs.Release()
		return nil, err
	}
	outputs, err := m.Submit(ctx, inputs, priority, settings)
	if err != nil {
		return nil, err
	}
	defer outputs.Release()
	reply := &Reply{InferResponse: &pb.InferResponse{ModelName: m.Name, ModelVersion: m.Version, Id: r.GetId()}}
	if err := wanted.fill(reply, outputs); err != nil {
		reply.Release()
		return nil, err
	}
	return reply, nil
}

// Priority reads one as Triton numbers them: 1 is the highest, and 0 stands for the model's own.
func Priority(level int, own host.Priority) host.Priority {
	return [...]host.Priority{own, host.High, host.Normal, host.Low}[min(level, 3)]
}

// scheduleOf reads Triton's parameters.
func scheduleOf(p Parameters, priority host.Priority) (host.Priority, time.Duration, error) {
	const longest = 24 * time.Hour // well short of overflow
	level, levelErr := p.Count("priority")
	micros, timeoutErr := p.Count("timeout")
	return Priority(level, priority), min(time.Duration(micros), longest/time.Microsecond) * time.Microsecond, cmp.Or(levelErr, timeoutErr)
}

// Run is Infer for tensors that are at hand, which stay the caller's.
func (s *Service) Run(ctx context.Context, claim *Claim, name string, inputs tensor.Map) (outputs tensor.Map, err error) {
	err = s.withModel(ctx, name, "", func(ctx context.Context, m *repository.Model) (err error) {
		held, size := tensor.Map{}, 0
		for name := range inputs {
			t := inputs.Tensor(name)
			held[name], size = t.Clone(), size+t.DType().Size(t.Len())
		}
		if err = claim.Cover(size); err == nil {
			err = claim.growForTokensOf(m, held, nil)
		}
		if err != nil {
			held.Release()
			return err
		}
		outputs, err = m.Submit(ctx, held, m.Priority, nil)
		return err
	})
	return outputs, err
}

// withModel holds a model through one inference.
func (s *Service) withModel(ctx context.Context, name, version string, infer func(context.Context, *repository.Model) error) error {
	m, err := s.Models.Acquire(name, version)
	if err != nil {
		s.CountRefusal(name, err)
		return err
	}
	defer m.Release()
	return s.Measure(ctx, m, func(ctx context.Context) error { return infer(ctx, m) })
}

// Measure bounds, times and counts one inference of any protocol, and gives its error a status.
func (s *Service) Measure(ctx context.Context, m *repository.Model, infer func(context.Context) error) error {
	record := watch.Of(ctx)
	record.Model = m.Name
	if timeout := time.Duration(s.Settings().Timeout); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	start := time.Now()
	failure := infer(ctx)
	err := statusOf(failure)
	took, code := time.Since(start), status.Code(err)
	m.Queue.Tally.Answered(took, err)
	s.Observe(m.Name, code, took)
	if m.Task != nil {
		s.ObserveTokens(record)
	}
	if code == codes.Internal { // the client gets only the cause, and this has any stack trace
		s.Models.Logger.Error("an inference failed", "id", record.ID, "model", m.Name, "version", m.Version, "error", failure)
	}
	return err
}
