package transfer

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-runtime/tenon/host/internal/format/kind"
	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// ChunkSize is well below the 4 MiB that gRPC's clients and servers take by default.
const ChunkSize = 1 << 20

// Envelope returns the message of a stream that carries a piece.
type Envelope func(*wirepb.Piece) proto.Message

// Send sends v in pieces that have at most chunkSize bytes of data each.
func Send(v kind.Any, chunkSize int, envelope Envelope, send func(any) error) error {
	first := &wirepb.Piece{}
	m := Schema.Message(envelope(first))
	defer m.Release()
	var later []value.Value
	defer func() { value.Release(later...) }()
	room := chunkSize
	var err error
	first.Value, err = describe(v, func(t *tensor.Tensor) (*wirepb.Tensor, error) {
		if size := t.DType().Size(t.Len()); size <= room {
			room -= size
			return PutTensor(m, t)
		}
		pinned, err := (*value.Handle)(t).Pin()
		if err != nil {
			return nil, err
		}
		later = append(later, pinned)
		header := headerOf(t)
		header.Chunked = true
		return header, nil
	})
	if err == nil {
		err = send(m)
	}
	for _, t := range value.Leaves[*value.Tensor](nil, later...) {
		for start := 0; start < t.Size() && err == nil; start += chunkSize {
			err = sendChunk(t, start, min(chunkSize, t.Size()-start), envelope, send)
		}
	}
	return err
}

func sendChunk(t *value.Tensor, start, size int, envelope Envelope, send func(any) error) error {
	part := t.Clone()
	part.DType, part.Dims, part.Offset = tensor.Uint8, []int{size}, t.Offset+start
	chunk := (*tensor.Tensor)(value.NewHandle(part))
	defer chunk.Release()
	piece := &wirepb.Piece{}
	m := Schema.Message(envelope(piece))
	defer m.Release()
	m.Attach(piece, chunk)
	return send(m)
}

// Chunked reports whether more pieces follow the one that has this value.
func Chunked(v *wirepb.Value) bool {
	ragged, rows := v.GetRagged(), v.GetSparseRows()
	parts := append([]*wirepb.Tensor{v.GetDense(), ragged.GetValues(), rows.GetIds(), rows.GetValues()}, ragged.GetOffsets()...)
	return slices.ContainsFunc(parts, (*wirepb.Tensor).GetChunked)
}

// Carrier is a message that an Envelope returns.
type Carrier interface {
	proto.Message
	GetPiece() *wirepb.Piece
}

// Receive returns the value that starts in first, whose header is a Carrier, and reads
// the rest of its stream with next. The chunked tensors may take limit bytes in all.
// Each chunk is decoded straight into its place.
func Receive(first *payload.Message, limit int, next func(*payload.Message) error) (kind.Any, error) {
	piece := first.Header.(Carrier).GetPiece()
	if len(first.Payloads(piece)) > 0 && first.Payloads(piece)[0].Len() > 0 {
		return nil, errors.New("the first piece has data outside its value")
	}
	chunk := Schema.Message(first.Header.ProtoReflect().New().Interface())
	defer chunk.Release()
	room := limit
	v, err := assemble(piece.GetValue(), func(header *wirepb.Tensor) (*tensor.Tensor, error) {
		dtype, shape, size, err := typeOf(header)
		if err != nil || !header.GetChunked() || dtype == tensor.String || len(first.Payloads(header)) > 0 {
			return TakeTensor(first, header)
		}
		if room -= size; room < 0 {
			return nil, fmt.Errorf("with %s, the value is past the %d bytes that it may take", value.Describe(dtype, shape), limit)
		}
		data, err := tensor.Fill(tensor.Uint8, []int{size}, func(data []byte) error { return gather(data, chunk, next) })
		if err != nil {
			return nil, err
		}
		defer data.Release()
		return payload.As(data, dtype, shape)
	})
	if err != nil {
		return nil, err
	}
	if err = next(chunk); errors.Is(err, io.EOF) {
		return v, nil
	} else if err == nil {
		err = errors.New("a piece came after the end of the value")
	}
	v.Release()
	return nil, err
}

func gather(data []byte, chunk *payload.Message, next func(*payload.Message) error) error {
	defer func() { chunk.Into = nil }()
	for chunk.Into = data; len(chunk.Into) > 0; {
		switch err := next(chunk); {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("the stream ended %d bytes short of a tensor of %d", len(chunk.Into), len(data))
		case err != nil:
			return err
		case chunk.Header.(Carrier).GetPiece().GetValue() != nil:
			return errors.New("a piece other than the first has a value")
		}
	}
	return nil
}
