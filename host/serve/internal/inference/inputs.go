package inference

import (
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// MaxRank bounds the shape of an input.
const MaxRank = 32

// readInputs checks each input against the model before it reads any of its elements.
func (s *Service) readInputs(into tensor.Map, m *repository.Model, r Request) error {
	for i, in := range r.GetInputs() {
		port, err := find("input", m.Inputs, in.GetName())
		if err != nil {
			return err
		}
		if into[port.Name] != nil {
			return Invalid("input %q is given twice", port.Name)
		}
		read := s.readInput
		if shape := in.GetShape(); m.Task != nil && port.DType == tensor.String && len(port.Shape) == 1 && len(shape) == 2 && shape[1] == 1 {
			read = s.readColumn
		}
		t, err := read(r, i, port)
		if err != nil {
			return about("input", port.Name, err)
		}
		into[port.Name] = t
	}
	for _, port := range m.Inputs {
		if into[port.Name] == nil && !port.Optional {
			return Invalid("input %q, of %s, is missing", port.Name, port.Type)
		}
	}
	return r.Data.End()
}

func find(kind string, ports []host.Port, name string) (host.Port, error) {
	if i := slices.IndexFunc(ports, func(p host.Port) bool { return p.Name == name }); i >= 0 {
		return ports[i], nil
	}
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = port.Name
	}
	return host.Port{}, Invalid("there is no %s %.100q; the %[1]ss are %[3]q", kind, name, names)
}

// readColumn takes a checkpoint's list in the shape [n, 1], in which Triton's clients send a batch of texts.
func (s *Service) readColumn(r Request, index int, port host.Port) (*tensor.Tensor, error) {
	port.Shape = []int{-1, 1}
	column, err := s.readInput(r, index, port)
	if err != nil {
		return nil, err
	}
	defer column.Release()
	return column.Reshape(column.Len())
}

func (s *Service) readInput(r Request, index int, port host.Port) (*tensor.Tensor, error) {
	in := r.GetInputs()[index]
	shape, err := shapeOf(in, port)
	if err != nil {
		return nil, err
	}
	span, err := s.spanOf(in.GetParameters())
	if err != nil {
		return nil, err
	} else if span == nil {
		return r.Data.Read(index, port.DType, shape)
	}
	defer span.Release()
	// max_request does not bound shared memory, and a lone request is never refused as one too many.
	if limit := int(s.Settings().RequestMemory); span.Size > limit-int(r.Claim.bytes) {
		return nil, status.Errorf(codes.ResourceExhausted, "its %d bytes of shared memory take the request past request_memory, which is %d", span.Size, limit)
	}
	if err := r.Claim.Grow(span.Size); err != nil {
		return nil, err
	}
	// What is checked is a private copy, which the client cannot change meanwhile.
	raw, err := tensor.Fill(tensor.Uint8, []int{span.Size}, span.Read)
	if err != nil {
		return nil, err
	}
	defer raw.Release()
	return FromRaw(raw, port.DType, shape)
}

func shapeOf(in *pb.Tensor, port host.Port) ([]int, error) {
	if want := datatypes[port.DType]; want == "" {
		return nil, fmt.Errorf("the protocol has no datatype for %v", port.DType)
	} else if in.GetDatatype() != want {
		return nil, fmt.Errorf("expected the datatype %s, got %.20q", want, in.GetDatatype())
	}
	if len(in.GetShape()) > MaxRank {
		return nil, fmt.Errorf("its shape has more than %d axes", MaxRank)
	}
	shape := lists.Convert[int](in.GetShape())
	if _, err := abi.Count(shape); err != nil {
		return nil, err
	}
	// Triton has no scalars, so its clients are used to sending one as [1].
	if port.Shape != nil && len(port.Shape) == 0 && slices.Equal(shape, []int{1}) {
		return nil, nil
	}
	// The first axis is left to the host, since a plan may run it in slices.
	fits := port.Shape == nil || len(shape) == len(port.Shape)
	for axis := 1; axis < len(port.Shape) && fits; axis++ {
		fits = port.Shape[axis] < 0 || port.Shape[axis] == shape[axis]
	}
	if !fits {
		return nil, fmt.Errorf("expected %s, got the shape %v", port.Type, shape)
	}
	return shape, nil
}
