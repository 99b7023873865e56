package payload

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// The schema has a repeated payload and a single one, in lists, in oneofs and at the top.
var schema = NewSchema(Field(&wirepb.Tensor{}, "strings"), Field(&wirepb.Piece{}, "data"))

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func tensorOf(data []byte) *tensor.Tensor { return must(tensor.From(data, len(data))) }

// inline moves the payloads into their fields, as the stock decoder has them.
func inline(m *Message) proto.Message {
	for owner, payloads := range m.payloads {
		message := owner.ProtoReflect()
		field := m.schema.payloads[message.Descriptor()]
		for _, t := range payloads {
			if data := protoreflect.ValueOfBytes(must(tensor.Read[byte](t))); field.IsList() {
				message.Mutable(field).List().Append(data)
			} else {
				message.Set(field, data)
			}
		}
	}
	return m.Header
}

func frames(data []byte, size int) (buffers mem.BufferSlice) {
	for frame := range slices.Chunk(data, size) {
		buffers = append(buffers, mem.SliceBuffer(frame))
	}
	return buffers
}

func sample() *Message {
	offsets, values := &wirepb.Tensor{Dtype: 7}, &wirepb.Tensor{Shape: []int64{3, 1}, Data: []byte("plain")}
	ragged := &wirepb.Ragged{Offsets: []*wirepb.Tensor{{}, offsets}, Values: values}
	piece := &wirepb.Piece{Value: &wirepb.Value{Kind: &wirepb.Value_Ragged{Ragged: ragged}}}
	m := schema.Message(&wirepb.SetVariableRequest{Model: "m", Name: "n", Piece: piece})
	m.Attach(offsets, tensorOf([]byte("one")))
	for _, size := range []int{0, 1024, 1025} {
		m.Attach(values, tensorOf(bytes.Repeat([]byte{byte(size + 1)}, size)))
	}
	m.Attach(piece, tensorOf([]byte("last")))
	return m
}

func TestTheStockDecoderReadsAMessage(t *testing.T) {
	var got wirepb.SetVariableRequest
	if err := (Codec{}).Unmarshal(must(Codec{}.Marshal(sample())), &got); err != nil || !proto.Equal(&got, inline(sample())) {
		t.Errorf("got %v (%v), want %v", &got, err, inline(sample()))
	}
}

// FuzzDecode holds the decoder to the stock one's verdict and result, however the
// bytes are framed.
func FuzzDecode(f *testing.F) {
	f.Add(must(sample().Encode()).Materialize(), uint8(6))
	f.Add(must(proto.Marshal(inline(sample()))), uint8(0))
	f.Add([]byte("\x1a\x03\x12\x01a\x1a\x03\x12\x01b\x7d1234"), uint8(2)) // a field twice, and an unknown one
	f.Add([]byte("\x1a\x02\x12\x05hello"), uint8(9))                      // a payload that outruns its message
	f.Fuzz(func(t *testing.T, data []byte, frame uint8) {
		m, want := schema.Message(&wirepb.SetVariableRequest{}), &wirepb.SetVariableRequest{}
		defer m.Release()
		err := m.Decode(frames(data, int(frame)+1))
		wantErr := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, want)
		if err != nil && (wantErr != nil || strings.Contains(err.Error(), "proto3 lacks") || len(data) > maxParts) {
			return
		}
		if err != nil || wantErr != nil {
			t.Fatalf("got the error %v, and the stock decoder %v", err, wantErr)
		}
		got := &wirepb.SetVariableRequest{}
		err = proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(must(proto.Marshal(inline(m))), got)
		if err != nil || !proto.Equal(got, want) {
			t.Fatalf("got %v (%v), want %v", got, err, want)
		}
	})
}

func TestAPayloadIsLentUntilItsBuffersAreGone(t *testing.T) {
	const size = 1 << 20
	for name, finish := range map[string]func(mem.BufferSlice){
		"freed":     mem.BufferSlice.Free,
		"forgotten": func(mem.BufferSlice) { storage.Collect() },
	} {
		t.Run(name, func(t *testing.T) {
			storage.Collect()
			before := storage.Live()
			x, piece := tensorOf(bytes.Repeat([]byte{7}, size)), &wirepb.Piece{}
			m := schema.Message(piece)
			m.Attach(piece, x)
			buffers := must(m.Encode())
			lent := buffers[len(buffers)-1].ReadOnlyData()
			must(0, tensor.View(x, func(own []byte) {
				if &own[0] != &lent[0] {
					t.Error("the payload was copied")
				}
			}))
			must(0, tensor.Update(x, func(own []byte) { clear(own) }))
			x.Release()
			storage.Collect()
			must(tensor.Zeros(tensor.Uint8, size)).Release() // it would take the payload's place
			if storage.Live() != before+size || bytes.Count(lent, []byte{7}) != size {
				t.Fatal("the payload was not kept as it was")
			}
			finish(buffers)
			for try := 0; name == "forgotten" && storage.Live() != before && try < 100; try++ {
				storage.Collect()
			}
			if storage.Live() != before {
				t.Errorf("%d bytes are still held", storage.Live()-before)
			}
		})
	}
}

func TestEncodingRefuses(t *testing.T) {
	released, piece := tensorOf([]byte{1}), &wirepb.Piece{}
	released.Release()
	for want, attach := range map[string]func(*Message){
		"released":     func(m *Message) { m.Attach(piece, released) },
		"strings":      func(m *Message) { m.Attach(piece, must(tensor.From([]string{"a"}))) },
		"has no place": func(m *Message) { m.Attach(&wirepb.Piece{}, tensorOf(nil)) },
		"stops at 2 GiB": func(m *Message) { // its pages are never touched
			m.Attach(piece, must(tensor.Fill(tensor.Uint8, []int{MaxSize}, func([]byte) error { return nil })))
		},
	} {
		m := schema.Message(piece)
		attach(m)
		if _, err := m.Encode(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestDecodingIsBounded(t *testing.T) {
	deep := &descriptorpb.DescriptorProto{}
	for range maxDepth + 1 {
		deep = &descriptorpb.DescriptorProto{NestedType: []*descriptorpb.DescriptorProto{deep}}
	}
	recursive := NewSchema(Field(&descriptorpb.UninterpretedOption{}, "string_value"))
	for want, m := range map[string]*Message{
		"nested more than":           recursive.Message(deep),
		"Response: it has more than": schema.Message(&wirepb.ListVariablesResponse{Variables: make([]*wirepb.ListVariablesResponse_Variable, maxParts+1)}),
		"parts":                      schema.Message(&wirepb.Tensor{Strings: make([][]byte, maxParts+1)}),
	} {
		data := frames(must(proto.Marshal(m.Header)), 100)
		err := m.Receive(func(v any) error { return Codec{}.Unmarshal(data, v) })
		if status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want InvalidArgument with %q", err, want)
		}
	}
}
