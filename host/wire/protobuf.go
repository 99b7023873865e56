package wire

import (
	"io"

	"google.golang.org/grpc/mem"

	"github.com/tenon-runtime/tenon/host/internal/format/transfer"
	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
)

// Encode writes v as a protobuf message, which can have at most 2 GiB. w is given the
// tensor's own bytes, between a few short writes of headers.
func Encode(w io.Writer, v Value) (err error) {
	m := transfer.Schema.Message(nil)
	defer m.Release()
	if m.Header, err = transfer.PutValue(m, v); err != nil {
		return err
	}
	buffers, err := m.Encode()
	if err != nil {
		return err
	}
	defer buffers.Free()
	for _, buffer := range buffers {
		if _, err := w.Write(buffer.ReadOnlyData()); err != nil {
			return err
		}
	}
	return nil
}

// Decode reads a protobuf message, whoever encoded it. It copies the tensor's bytes
// once, to shared storage, and does not keep data.
func Decode(data []byte) (Value, error) {
	header := &wirepb.Value{}
	m := transfer.Schema.Message(header)
	defer m.Release()
	if err := m.Decode(mem.BufferSlice{mem.SliceBuffer(data)}); err != nil {
		return nil, err
	}
	return transfer.TakeValue(m, header)
}
