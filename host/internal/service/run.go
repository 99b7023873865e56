package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/kind"
	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/internal/format/transfer"
	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/storage"
)

//nolint:revive // gRPC fixes the order of the parameters
func handleRun(server any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
	request := transfer.Schema.Message(&wirepb.RunRequest{})
	defer request.Release()
	if err := request.Receive(decode); err != nil {
		return nil, err
	}
	run := func(ctx context.Context, _ any) (any, error) {
		response, err := server.(*service).run(ctx, request)
		return response, Status(err, codes.Internal)
	}
	if intercept == nil {
		return run(ctx, nil)
	}
	return intercept(ctx, request.Header, &grpc.UnaryServerInfo{Server: server, FullMethod: wirepb.Tenon_Run_FullMethodName}, run)
}

func (s *service) run(ctx context.Context, m *payload.Message) (*payload.Message, error) {
	request := m.Header.(*wirepb.RunRequest)
	model, release, err := s.options.Acquire(ctx, request.GetModel())
	if err != nil {
		return nil, err
	}
	in := inputs{tensors: tensor.Map{}, ports: model.Inputs(), room: s.options.MaxRequestBytes}
	release()
	defer in.tensors.Release()
	for _, input := range request.GetInputs() {
		if err := in.take(m, input); err != nil {
			return nil, Status(fmt.Errorf("input %q: %w", input.GetName(), err), codes.InvalidArgument)
		}
	}
	outputs, err := s.options.Run(ctx, request.GetModel(), in.tensors)
	if err != nil {
		return nil, err
	}
	defer outputs.Release()
	return respond(outputs)
}

func respond(outputs tensor.Map) (*payload.Message, error) {
	response := &wirepb.RunResponse{}
	m := transfer.Schema.Message(response)
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		output := &wirepb.RunResponse_Output{Name: name}
		var err error
		switch v := outputs[name].(type) {
		case nil:
			continue // an empty optional
		case *tensor.Tensor:
			output.Tensor, err = transfer.PutTensor(m, v)
		default:
			err = status.Errorf(codes.Unimplemented, "the output %q is %v, and only tensors can be sent", name, v)
		}
		if err != nil {
			m.Release()
			return nil, err
		}
		response.Outputs = append(response.Outputs, output)
	}
	return m, nil
}

// inputs gathers the tensors of a run.
type inputs struct {
	tensors tensor.Map
	ports   []host.Port
	room    int // the bytes that padding may still take
}

func (in *inputs) take(m *payload.Message, input *wirepb.RunRequest_Input) error {
	v, err := transfer.TakeValue(m, input.GetValue())
	if err != nil {
		return err
	}
	defer v.Release()
	switch v := v.(type) {
	case kind.Ragged:
		return in.pad(v, input.GetName(), input.GetMask())
	case kind.Dense:
		if input.GetMask() != "" {
			return errors.New("it is dense, so it has no mask")
		}
		return in.add(input.GetName(), v.Values.Clone())
	}
	return errors.New("expected a dense or a ragged value, got sparse rows")
}

// pad adds the rows in the shape that their input declares, and their mask in the
// dtype that its own does.
func (in *inputs) pad(r kind.Ragged, name, maskName string) error {
	padding, err := kind.NewPadding(r, in.port(name).Shape)
	if err != nil {
		return err
	}
	maskType := cmp.Or(in.port(maskName).DType, tensor.Bool)
	if padding.Bytes(maskType) > in.room {
		return fmt.Errorf("%w: padded to %v it would take %s, and the limit on a request leaves %s",
			errTooLarge, padding.Shape(), storage.FormatSize(padding.Bytes(maskType)), storage.FormatSize(in.room))
	}
	in.room -= padding.Bytes(maskType)
	rows, err := padding.Rows()
	if err == nil {
		err = in.add(name, rows)
	}
	if err != nil || maskName == "" {
		return err
	}
	bools, err := padding.Mask()
	if err != nil {
		return err
	}
	defer bools.Release()
	mask, err := bools.Convert(maskType)
	if err != nil {
		return fmt.Errorf("its mask %q: %w", maskName, err)
	}
	return in.add(maskName, mask)
}

// port returns the zero Port for an unknown name, which the run will refuse.
func (in *inputs) port(name string) host.Port {
	if i := slices.IndexFunc(in.ports, func(p host.Port) bool { return p.Name == name }); i >= 0 {
		return in.ports[i]
	}
	return host.Port{}
}

func (in *inputs) add(name string, t *tensor.Tensor) error {
	if in.tensors[name] != nil {
		t.Release()
		return fmt.Errorf("%q is given twice", name)
	}
	in.tensors[name] = t
	return nil
}
