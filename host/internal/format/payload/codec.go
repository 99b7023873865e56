package payload

import (
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/internal/storage"
)

// Codec is gRPC's stock codec, which can also send and receive a *[Message]. Install
// it with grpc.ForceServerCodecV2 or grpc.ForceCodecV2.
type Codec struct{}

var stock = encoding.GetCodecV2(proto.Name)

// Name is that of the stock codec, since the peer cannot tell them apart.
func (Codec) Name() string { return proto.Name }

// Marshal encodes v.
func (Codec) Marshal(v any) (mem.BufferSlice, error) {
	if m, ok := v.(*Message); ok {
		return m.Encode()
	}
	return stock.Marshal(v)
}

// Unmarshal decodes data into v.
func (Codec) Unmarshal(data mem.BufferSlice, v any) error {
	switch v := v.(type) {
	case *Message:
		return v.Decode(data)
	case *attempt:
		v.err = v.into.Decode(data)
		return nil
	}
	return stock.Unmarshal(data, v)
}

// attempt keeps a decoding error from gRPC, which would answer it as the server's fault.
type attempt struct {
	into *Message
	err  error
}

// Receive fills m from receive, which is a server stream's RecvMsg or the decoder of
// a unary handler. Malformed bytes give the status InvalidArgument.
func (m *Message) Receive(receive func(any) error) error {
	a := attempt{into: m}
	if err := receive(&a); err != nil || a.err == nil {
		return err
	}
	if _, full := errors.AsType[*storage.LimitError](a.err); full {
		return status.Error(codes.ResourceExhausted, a.err.Error())
	}
	return status.Error(codes.InvalidArgument, a.err.Error())
}
