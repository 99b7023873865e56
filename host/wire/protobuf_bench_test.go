package wire

import (
	"bytes"
	"io"
	"net"
	"runtime"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/internal/format/transfer"
	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const largeSize = 64 << 20

func large() Dense {
	return Dense{Values: must(tensor.Fill(tensor.Float32, []int{4096, 4096}, func(data []byte) error {
		copy(data, bytes.Repeat([]byte{1, 2, 3, 4}, largeSize/4))
		return nil
	}))}
}

// loopWithin fails if a step takes 4 KiB of the heap. A copy of the payload, other than
// the one to shared storage, would have to lie there.
func loopWithin(b *testing.B, step func()) {
	step()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b.ReportAllocs()
	for b.Loop() {
		step()
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / uint64(b.N); each >= 4<<10 {
		b.Errorf("each step allocated %d bytes", each)
	}
}

// copyCounter counts the bytes written to it that are not the tensor's own.
type copyCounter struct {
	own    *byte
	copied int
}

func (c *copyCounter) Write(data []byte) (int, error) {
	if len(data) != largeSize || &data[0] != c.own {
		c.copied += len(data)
	}
	return len(data), nil
}

func BenchmarkEncode(b *testing.B) {
	v, out := large(), &copyCounter{}
	must(0, v.Values.ViewBytes(func(data []byte) error { out.own = &data[0]; return nil }))
	loopWithin(b, func() { out.copied = 0; must(0, Encode(out, v)) })
	b.ReportMetric(float64(out.copied), "header-bytes")
	if out.copied > 64 {
		b.Errorf("%d bytes were copied", out.copied)
	}
}

func BenchmarkDecode(b *testing.B) {
	data := encoded(large())
	b.Run("decode", func(b *testing.B) { loopWithin(b, func() { must(Decode(data)).Release() }) })
	b.Run("one copy", func(b *testing.B) {
		loopWithin(b, func() {
			must(tensor.Fill(tensor.Uint8, []int{largeSize}, func(to []byte) error { copy(to, data); return nil })).Release()
		})
	})
}

// BenchmarkLoopback sends 64 MiB over gRPC with its default buffers, and waits until the
// server has decoded them. The stock codec starts and ends with a plain slice.
func BenchmarkLoopback(b *testing.B) {
	v := large()
	plain := &wirepb.Value{}
	must(0, proto.Unmarshal(encoded(v), plain))
	b.Run("stock codec", func(b *testing.B) {
		loopback(b, func(s grpc.ClientStream) error { return s.SendMsg(plain) }, func(s grpc.ServerStream) error { return s.RecvMsg(&wirepb.Value{}) })
	})
	for name, chunkSize := range map[string]int{"one message": largeSize, "chunks": transfer.ChunkSize} {
		send := func(s grpc.ClientStream) error { return transfer.Send(v, chunkSize, envelope, s.SendMsg) }
		b.Run(name, func(b *testing.B) { loopback(b, send, receiveValue) })
	}
}

func receiveValue(s grpc.ServerStream) error {
	next := func(m *payload.Message) error { return m.Receive(s.RecvMsg) }
	first := transfer.Schema.Message(envelope(nil))
	defer first.Release()
	if err := next(first); err != nil {
		return err
	}
	v, err := transfer.Receive(first, largeSize, next)
	if err == nil {
		v.Release()
	}
	return err
}

func loopback(b *testing.B, send func(grpc.ClientStream) error, receive func(grpc.ServerStream) error) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	server := grpc.NewServer(grpc.ForceServerCodecV2(payload.Codec{}), grpc.MaxRecvMsgSize(payload.MaxSize),
		grpc.UnknownServiceHandler(func(_ any, s grpc.ServerStream) error { return receive(s) }))
	go server.Serve(listener) //nolint:errcheck // the calls would fail
	defer server.Stop()
	conn := must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
	defer conn.Close()
	call := func() {
		s := must(conn.NewStream(b.Context(), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/bench/Send", grpc.ForceCodecV2(payload.Codec{})))
		must(0, send(s))
		must(0, s.CloseSend())
		if err := s.RecvMsg(&wirepb.Value{}); err != io.EOF { //nolint:errorlint // gRPC returns it bare
			b.Fatal(err)
		}
	}
	call()
	b.SetBytes(largeSize)
	for b.Loop() {
		call()
	}
}
