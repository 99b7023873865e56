package rpc

import (
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
)

// refusal is the error for a message that request_memory has no room for. Its call can go
// on with the next message, after skip.
type refusal struct {
	error
	call       call
	unread     int
	compressed bool
}

func (r *refusal) GRPCStatus() *status.Status { return status.Convert(r.error) }

// skip reads past the message a little at a time, and returns its ID if the first bytes have one.
func (r *refusal) skip() (id string, err error) {
	const step = 64 << 10
	for at := 0; at < r.unread; at += step {
		data, err := r.call.Read(min(step, r.unread-at))
		if err != nil {
			return "", cutShort(err)
		}
		if at == 0 && !r.compressed {
			id = idIn(data.Materialize())
		}
		data.Free()
	}
	return id, nil
}

var idField = (&pb.InferRequest{}).ProtoReflect().Descriptor().Fields().ByName("id").Number()

func idIn(start []byte) string {
	for {
		field, kind, size := protowire.ConsumeField(start)
		if size < 0 {
			return ""
		}
		if field == idField && kind == protowire.BytesType {
			var request pb.InferRequest
			if proto.Unmarshal(start[:size], &request) == nil {
				return request.GetId()
			}
		}
		start = start[size:]
	}
}
