package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
)

// service answers the calls of device.proto on behalf of a Device.
type service struct {
	devicepb.UnimplementedDeviceServer
	open     func(Settings) (Device, error)
	device   Device
	opened   atomic.Bool
	segments segments
	programs table[uint64, *prepared]
	streams  table[abi.SegmentID, *stream]
	// residents has their sizes.
	residents table[abi.SegmentID, int]
}

func newService(open func(Settings) (Device, error)) *service {
	return &service{open: open, segments: segments{arrivals: make(chan arrival, 1)}}
}

// intercept turns away the calls that need a device until there is one. It passes on only
// the words of a device's error: the host takes some gRPC codes for a lost process, and
// a device that is itself a gRPC client may return those.
func (s *service) intercept(ctx context.Context, request any, call *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if call.Server != s {
		return handle(ctx, request)
	}
	if call.FullMethod != devicepb.Device_Open_FullMethodName && !s.opened.Load() {
		return nil, errors.New("the device is not open")
	}
	reply, err := handle(ctx, request)
	if _, short := errors.AsType[abi.MemoryError](err); short {
		return nil, status.Error(codes.ResourceExhausted, protocol.OutOfMemory+err.Error())
	} else if err != nil {
		return nil, errors.New(err.Error())
	}
	return reply, nil
}

func (s *service) Open(ctx context.Context, settings *devicepb.Settings) (*devicepb.Empty, error) {
	pulse, err := s.startPulse(ctx, abi.SegmentID(settings.Pulse))
	if err != nil {
		return nil, err
	}
	advance := func() { pulse.Progress.Add(1) }
	device, err := s.open(Settings{Threads: int(settings.Threads), Options: settings.Options, Advance: advance})
	if err != nil {
		return nil, err
	}
	s.device = device
	s.opened.Store(true)
	return &devicepb.Empty{}, nil
}

func (s *service) Describe(context.Context, *devicepb.Empty) (*devicepb.Description, error) {
	d := s.device.Describe()
	_, keepsPacks := s.device.(packKeeper)
	reply := &devicepb.Description{
		Name: validText(d.Name), Detail: validText(d.Detail), ScratchBytes: uint64(d.ScratchBytes), Paced: d.Paced, KeepsPacks: keepsPacks,
	}
	if a, ok := s.device.(accelerator); ok {
		reply.MemoryBytes, reply.PinsMemory = uint64(a.MemoryBytes()), true
	}
	return reply, nil
}

// validText makes a driver's words fit for protobuf, which takes only UTF-8.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func (s *service) Supports(_ context.Context, program *devicepb.Program) (*devicepb.Verdicts, error) {
	refusals := make([]string, len(program.Nodes))
	for i, message := range program.Nodes {
		node, err := protocol.DecodeNode(message)
		if err == nil {
			err = s.device.Supports(&node)
		}
		if err != nil {
			refusals[i] = cmp.Or(validText(err.Error()), "refused")
		}
	}
	return &devicepb.Verdicts{Refusals: refusals}, nil
}

func (s *service) Attach(ctx context.Context, request *devicepb.ID) (*devicepb.Empty, error) {
	id := abi.SegmentID(request.Id)
	segment, err := s.segments.await(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := s.device.Attach(id, segment.Bytes()); err != nil {
		segment.Close()
		return nil, err
	}
	s.segments.put(id, segment)
	return &devicepb.Empty{}, nil
}

func (s *service) Detach(_ context.Context, request *devicepb.ID) (*devicepb.Empty, error) {
	id := abi.SegmentID(request.Id)
	if segment, ok := s.segments.take(id); ok {
		s.device.Detach(id)
		segment.Close()
	}
	return &devicepb.Empty{}, nil
}

func (s *service) Prepare(_ context.Context, message *devicepb.Program) (*devicepb.Prepared, error) {
	program, needs, err := s.prepare(message)
	reply := &devicepb.Prepared{}
	for _, buffer := range needs {
		reply.Needs = append(reply.Needs, uint32(buffer))
	}
	if program != nil {
		s.programs.put(message.Id, program)
		reply.HostBytes = uint64(program.HostBytes())
	}
	return reply, err
}

func (s *service) Release(_ context.Context, request *devicepb.ID) (*devicepb.Empty, error) {
	if program, ok := s.programs.take(request.Id); ok {
		program.Release()
	}
	return &devicepb.Empty{}, nil
}

func (s *service) OpenStream(_ context.Context, request *devicepb.Stream) (*devicepb.Empty, error) {
	id := abi.SegmentID(request.Ring)
	segment, ok := s.segments.get(id)
	if !ok {
		return nil, fmt.Errorf("the ring's segment %d is not attached", id)
	}
	stream, err := s.startStream(segment, abi.Priority(request.Priority))
	if err != nil {
		return nil, err
	}
	s.streams.put(id, stream)
	return &devicepb.Empty{}, nil
}

func (s *service) CloseStream(_ context.Context, request *devicepb.ID) (*devicepb.Empty, error) {
	if stream, ok := s.streams.take(abi.SegmentID(request.Id)); ok {
		return &devicepb.Empty{}, stream.stop()
	}
	return &devicepb.Empty{}, nil
}

func (s *service) close() error {
	if !s.opened.Load() {
		return nil
	}
	var errs []error
	for _, stream := range s.streams.takeAll() {
		errs = append(errs, stream.stop())
	}
	return errors.Join(append(errs, s.device.Close())...)
}
