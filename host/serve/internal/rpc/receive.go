package rpc

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
)

// call is grpc-go's transport stream. Its own decoder buffers a whole message before it
// tells the size, so a burst of large ones would take any amount of memory. These methods
// are not among those it promises, and a test fails if they go.
type call interface {
	Method() string
	ReadMessageHeader([]byte) error
	Read(n int) (mem.BufferSlice, error)
	RecvCompress() string
}

var errCutShort = status.Error(codes.InvalidArgument, "the call ended before its message did")

// decoder returns a function that claims memory for a call's next message, and then reads it. If
// there is none, its error is io.EOF.
func (s server) decoder(ctx context.Context, claim *inference.Claim, stock func(any) error) func(any) error {
	c, ok := grpc.ServerTransportStreamFromContext(ctx).(call)
	if !ok {
		return stock
	}
	reserve := func(size int) error { return s.reserve(claim, size) }
	if isProbe(c.Method()) {
		reserve = admitProbe
	}
	return func(into any) error {
		data, err := readMessage(c, reserve)
		if err != nil {
			return err
		}
		defer data.Free()
		if err := (payload.Codec{}).Unmarshal(data, into); err != nil {
			return status.Errorf(codes.InvalidArgument, "the message is malformed: %v", err)
		}
		return nil
	}
}

func readMessage(c call, reserve func(size int) error) (mem.BufferSlice, error) {
	var header [5]byte // whether it is compressed, and its length
	if err := c.ReadMessageHeader(header[:]); errors.Is(err, io.EOF) {
		return nil, err
	} else if err != nil {
		return nil, cutShort(err)
	}
	size, isCompressed := int(binary.BigEndian.Uint32(header[1:])), header[0] != 0
	if err := reserve(size); err != nil {
		if r, refused := errors.AsType[*refusal](err); refused {
			r.call, r.unread, r.compressed = c, size, isCompressed
		}
		return nil, err
	}
	data, err := c.Read(size)
	if err != nil || !isCompressed {
		return data, cutShort(err)
	}
	defer data.Free()
	compressor := encoding.GetCompressor(c.RecvCompress())
	if compressor == nil {
		return nil, status.Error(codes.InvalidArgument, "the message is compressed, and the call names no compression")
	}
	compressed := data.Reader()
	defer compressed.Close()
	plain, err := compressor.Decompress(compressed)
	if err != nil {
		return nil, cannotDecompress(err)
	}
	whole, err := mem.ReadAll(&reservingReader{Reader: plain, reserve: reserve}, mem.DefaultBufferPool())
	if err != nil {
		whole.Free()
		return nil, err
	}
	return whole, nil
}

// reservingReader reads a message as it is decompressed. Its errors but io.EOF are statuses.
type reservingReader struct {
	io.Reader
	reserve func(size int) error
	read    int
}

func (p *reservingReader) Read(data []byte) (int, error) {
	n, err := p.Reader.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, cannotDecompress(err)
	}
	p.read += n
	if err := p.reserve(p.read); err != nil {
		return 0, err
	}
	return n, err
}

func (s server) reserve(claim *inference.Claim, size int) error {
	if limit := int(s.Settings().MaxRequest); size > limit {
		return status.Errorf(codes.ResourceExhausted, "the message is larger than max_request, which is %d bytes", limit)
	}
	if err := claim.CoverMessage(size); err != nil {
		return &refusal{error: err}
	}
	return nil
}

// admitProbe claims nothing. A probe needs no token, so anyone could fill request_memory with it.
func admitProbe(size int) error {
	if size > inference.SmallMessage {
		return status.Errorf(codes.InvalidArgument, "a probe's message should be empty, and this has %d bytes", size)
	}
	return nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}

func cannotDecompress(err error) error {
	return status.Errorf(codes.InvalidArgument, "the message cannot be decompressed: %v", err)
}
