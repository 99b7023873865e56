package inference

import (
	"errors"
	"fmt"
	"slices"

	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/region"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/triton"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// output is how a client wants one output.
type output struct {
	name string
	// asked is nil if the client named no outputs, and so gets all that can be sent.
	asked   *pb.InferRequest_Output
	classes classification
	span    *region.Span
}

type outputs []output

func (s *Service) wantedOutputs(m *repository.Model, asked []*pb.InferRequest_Output) (wanted outputs, err error) {
	if len(asked) == 0 {
		for _, port := range m.Outputs {
			wanted = append(wanted, output{name: port.Name})
		}
	}
	for _, out := range asked {
		o := output{name: out.GetName(), asked: out}
		if _, err := find("output", m.Outputs, o.name); err != nil {
			return wanted, err
		}
		if slices.ContainsFunc(wanted, func(other output) bool { return other.name == o.name }) {
			return wanted, Invalid("output %q is asked for twice", o.name)
		}
		if o.classes.count, err = Parameters(out.GetParameters()).Count("classification"); err == nil {
			o.span, err = s.spanOf(out.GetParameters())
		}
		if err != nil {
			return wanted, about("output", o.name, err)
		}
		o.classes.batched = m.MaxBatch() > 0
		if declared := triton.Find(m.Declared().Outputs, o.name); declared != nil {
			o.classes.labels = declared.Labels
		}
		wanted = append(wanted, o)
	}
	return wanted, nil
}

func (wanted outputs) release() {
	for _, o := range wanted {
		o.span.Release()
	}
}

func (wanted outputs) fill(reply *Reply, results tensor.Map) error {
	for _, o := range wanted {
		t := results.Tensor(o.name)
		if t == nil && o.asked == nil {
			continue
		}
		if err := o.add(reply, t); err != nil {
			return about("output", o.name, err)
		}
	}
	return nil
}

func (o output) add(reply *Reply, t *tensor.Tensor) (err error) {
	if t == nil {
		return errors.New("it is not a tensor, and the protocol carries nothing else")
	}
	if o.classes.count > 0 {
		if t, err = o.classes.of(t); err != nil {
			return err
		}
		defer t.Release()
	}
	header := &pb.Tensor{Name: o.name, Datatype: datatypes[t.DType()], Shape: lists.Convert[int64](t.Shape())}
	if header.Datatype == "" {
		return fmt.Errorf("the protocol has no datatype for %v", t.DType())
	}
	reply.Outputs = append(reply.Outputs, header)
	if o.span == nil {
		reply.Tensors = append(reply.Tensors, t.Clone())
		return nil
	}
	reply.Tensors = append(reply.Tensors, nil)
	raw, err := Raw(t)
	if err != nil {
		return err
	}
	defer raw.Release()
	return raw.ViewBytes(func(data []byte) error {
		header.Parameters = Parameters{regionKey: o.asked.GetParameters()[regionKey], sizeKey: Integer(len(data))}
		return o.span.Write(data)
	})
}
