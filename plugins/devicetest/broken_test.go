package devicetest

import (
	"errors"
	"math"
	"os"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/plugins"
)

// brokenDevice runs one primitive in float32 with the reference kernels, but for one flaw.
type brokenDevice struct {
	primitive, flaw string
	commonArena     []byte
	hoard           []any
}

func (d *brokenDevice) Supports(node *abi.Node) error {
	if !node.Outputs[0].DType.Valid() {
		return nil // Serve must not ask about these
	}
	if name := abi.NameOf(node.Primitive); d.primitive == "StoreRow" && name == "Repeat" {
		return reference.Supports(node)
	} else if name != d.primitive || node.Outputs[0].DType != abi.Float32 {
		return errors.New("not this")
	}
	return reference.Supports(node)
}

func (*brokenDevice) Describe() abi.Description          { return abi.Description{Name: "not UTF-8: \xae"} }
func (*brokenDevice) Attach(abi.SegmentID, []byte) error { return nil }
func (*brokenDevice) Detach(abi.SegmentID)               {}
func (*brokenDevice) Close() error                       { return nil }

type brokenProgram struct{}

func (brokenProgram) HostBytes() int { return 0 }
func (brokenProgram) Release()       {}

func (d *brokenDevice) Prepare(p *abi.Program) (plugins.Program, error) {
	if d.flaw == "loses its daemon" {
		return nil, status.Error(codes.Unavailable, "start the daemon")
	}
	for _, buffer := range p.Buffers {
		if d.flaw == "keeps constants" {
			d.hoard = append(d.hoard, slices.Clone(buffer.Region.Data))
		}
	}
	return brokenProgram{}, nil
}

func (d *brokenDevice) OpenStream(abi.Priority) (plugins.Stream, error) {
	if d.flaw == "keeps descriptors" {
		file, _ := os.Open(os.DevNull)
		d.hoard = append(d.hoard, file)
	}
	return &brokenStream{brokenDevice: d}, nil
}

type brokenStream struct {
	*brokenDevice
	arena   []byte
	written *byte // the output of the job before
}

func (s *brokenStream) Trim() { s.arena = nil }

func (s *brokenStream) Run(job *plugins.Job) error {
	arena := &s.arena
	if s.flaw == "shares one arena" {
		arena = &s.commonArena
	}
	if size := job.Binding.ArenaSize; size > len(*arena) || s.flaw == "forgets its arena" {
		*arena = make([]byte, size)
	}
	job.Binding.Resolve(*arena)
	calls := job.Binding.Calls
	for _, call := range calls {
		if s.flaw != "ignores cancellation" && job.Monitor.Cancelled() {
			return plugins.ErrCancelled
		} else if s.flaw == "ignores cancellation" && len(calls) > 3 {
			time.Sleep(30 * time.Millisecond)
		}
		job.Monitor.Advance()
		if err := s.call(call); err != nil && s.flaw != "hides errors" {
			return err
		}
	}
	return nil
}

func (s *brokenStream) call(call abi.Call) error {
	call.Inputs = slices.Clone(call.Inputs)
	in, out := &call.Inputs[0], call.Outputs[0]
	x, y := abi.Elements[float32](in.Data), abi.Elements[float32](out.Data)
	switch s.flaw {
	case "ignores strides":
		if !in.IsDense() {
			in.Layout = abi.Dense(in.Dims...)
		}
	case "drops epilogues":
		call.Inputs, call.Node = call.Inputs[:2], &abi.Node{Primitive: call.Node.Primitive}
	case "clears its output first":
		clear(y[out.Offset:][:out.Len()])
	case "starts a job early":
		if &in.Data[0] == s.written {
			in.Data = make([]byte, len(in.Data))
		}
		s.written = &out.Data[0]
		if out.Len() == 0 || len(call.Node.Epilogue) > 0 {
			s.written = nil
		}
	case "crashes on nothing":
		_ = 1 / out.Len()
	case "hangs":
		if out.Len() == 0 {
			select {}
		}
	}
	err := reference.Run(&call)
	switch s.flaw {
	case "is imprecise":
		y[out.Offset] += 1e-3
	case "has a tanh that overflows":
		if call.Node.Primitive == (abi.Unary{Func: abi.Tanh}) && out.Len() > 0 && in.IsDense() {
			for i, v := range x[in.Offset:][:in.Len()] {
				if v == 50 { // where (exp(2x) − 1) / (exp(2x) + 1) is ∞/∞
					y[out.Offset+i] = float32(math.NaN())
				}
			}
		}
	case "spreads NaN":
		if slices.ContainsFunc(x, func(v float32) bool { return math.IsNaN(float64(v)) }) && out.Len() > 0 {
			y[out.Offset] = float32(math.NaN())
		}
	case "counts trips that it skips":
		if len(call.Params) == 1 {
			abi.Elements[int64](out.Data)[out.Offset] = int64(call.Params[0])
		}
	case "overruns":
		y[out.Offset+out.Len()] = 0
	case "writes to an input":
		x[0]++
	}
	return err
}
