package wire

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/kind"
	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/internal/format/transfer"
	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func letters(text string, shape ...int) *tensor.Tensor {
	return must(tensor.From([]byte(text), shape...))
}

func encoded(v Value) []byte {
	var out bytes.Buffer
	must(0, Encode(&out, v))
	return out.Bytes()
}

// message reads protobuf's text format, in which <1 2> stands for a tensor of int64.
func message(text string) *wirepb.Value {
	for strings.Contains(text, "<") {
		before, rest, _ := strings.Cut(text, "<")
		list, after, _ := strings.Cut(rest, ">")
		numbers := make([]int64, len(strings.Fields(list)))
		for i, field := range strings.Fields(list) {
			must(fmt.Sscan(field, &numbers[i]))
		}
		text = fmt.Sprintf("%s{dtype: 7 shape: %d data: %+q}%s", before, len(numbers), abi.Bytes(numbers), after)
	}
	v := &wirepb.Value{}
	must(0, prototext.Unmarshal([]byte(text), v))
	return v
}

func spellValue(t *testing.T, v Value) string {
	t.Helper()
	switch v := v.(type) {
	case Ragged:
		return fmt.Sprint("ragged ", v.Offsets, show(t, v.Values))
	case SparseRows:
		return fmt.Sprint("rows ", v.IDs, v.Height, show(t, v.Values))
	}
	return show(t, v.(Dense).Values)
}

// samples are values, by the message that each must be.
func samples() map[string]Value {
	return map[string]Value{
		`dense {dtype: 2 shape: [2, 2] data: "abcd"}`:     Dense{Values: letters("abcd", 2, 2)},
		`dense {dtype: 1 data: "\0\0\x80\x3f"}`:           Dense{Values: must(tensor.From([]float32{1}))},
		`dense {dtype: 9 shape: 2 data: "\1\0"}`:          Dense{Values: must(tensor.From([]bool{true, false}, 2))},
		`dense {dtype: 22 shape: 3 data: "\x21\x0f"}`:     Dense{Values: must(must(tensor.From([]int8{1, 2, -1}, 3)).Convert(abi.Int4))},
		`dense {dtype: 10 shape: [3, 0]}`:                 Dense{Values: must(tensor.Zeros(tensor.Float16, 3, 0))},
		`dense {dtype: 8 shape: 2 strings: ["", "\xff"]}`: Dense{Values: must(tensor.From([]string{"", "\xff"}, 2))},

		`ragged {offsets <0 2 2 3> values {dtype: 2 shape: 3 data: "abc"}}`: Ragged{Offsets: [][]int64{{0, 2, 2, 3}}, Values: letters("abc", 3)},
		`ragged {offsets <0> values {dtype: 2 shape: 0}}`:                   Ragged{Offsets: [][]int64{{0}}, Values: letters("", 0)},
		`ragged {offsets <0 0 2> offsets <0 1 1> offsets <0 2> values {dtype: 2 shape: [2, 2] data: "abcd"}}`: Ragged{
			Offsets: [][]int64{{0, 0, 2}, {0, 1, 1}, {0, 2}}, Values: letters("abcd", 2, 2),
		},

		`sparse_rows {ids <7 2> height: 9 values {dtype: 2 shape: [2, 2] data: "abcd"}}`: SparseRows{IDs: []int64{7, 2}, Height: 9, Values: letters("abcd", 2, 2)},
		`sparse_rows {ids <> values {dtype: 2 shape: [0, 2]}}`:                           SparseRows{Values: letters("", 0, 2)},
	}
}

func TestValuesAreOrdinaryProtobuf(t *testing.T) {
	for text, v := range samples() {
		var stock wirepb.Value
		if err := proto.Unmarshal(encoded(v), &stock); err != nil || !proto.Equal(&stock, message(text)) {
			t.Errorf("the stock decoder read %v (%v), want %s", &stock, err, text)
		}
		for _, data := range [][]byte{encoded(v), must(proto.Marshal(message(text)))} {
			if got, err := Decode(data); err != nil || spellValue(t, got) != spellValue(t, v) {
				t.Errorf("%s was decoded as %v (%v)", text, got, err)
			}
		}
	}
}

func envelope(piece *wirepb.Piece) proto.Message { return &wirepb.GetVariableResponse{Piece: piece} }

func TestValuesGoInChunksOfAnySize(t *testing.T) {
	for text, v := range samples() {
		for _, size := range []int{1, 3, 16, 35, 1000} {
			var stream [][]byte
			must(0, transfer.Send(v, size, envelope, func(m any) error {
				stream = append(stream, must(payload.Codec{}.Marshal(m)).Materialize())
				return nil
			}))
			if header := proto.Size(message(text)); len(stream) > 1 && len(slices.MaxFunc(stream[1:], byLength)) > size+4 || size > header && len(stream) > 1 {
				t.Errorf("%s went in chunks of %d as %q", text, size, stream)
			}
			if got, err := receive(stream); err != nil || spellValue(t, got) != spellValue(t, v) {
				t.Errorf("%s came in chunks of %d as %v (%v)", text, size, got, err)
			}
		}
	}
}

func byLength(a, b []byte) int { return len(a) - len(b) }

func receive(stream [][]byte) (Value, error) {
	next := func(m *payload.Message) error {
		if len(stream) == 0 {
			return io.EOF
		}
		data := stream[0]
		stream = stream[1:]
		return m.Decode(mem.BufferSlice{mem.SliceBuffer(data)})
	}
	first := transfer.Schema.Message(envelope(nil))
	defer first.Release()
	if err := next(first); err != nil {
		return nil, err
	}
	return transfer.Receive(first, 100, next)
}

func pieces(text string, chunks ...string) [][]byte {
	stream := [][]byte{must(proto.Marshal(envelope(&wirepb.Piece{Value: message(text)})))}
	for _, chunk := range chunks {
		stream = append(stream, must(proto.Marshal(envelope(&wirepb.Piece{Data: []byte(chunk)}))))
	}
	return stream
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestBadChunksAreRefused(t *testing.T) {
	const four = `dense {dtype: 2 shape: 4 chunked: true}`
	for want, stream := range map[string][][]byte{
		"1 bytes short":        pieces(four, "ab", "c"),
		"only 2 were to come":  pieces(four, "ab", "cde"),
		"after the end":        pieces(four, "abcd", "e"),
		"other than the first": slices.Concat(pieces(four, "ab"), pieces(four, "cd")),
		"past the 100 bytes":   pieces(`dense {dtype: 2 shape: 101 chunked: true}`),
		"cannot come in":       pieces(`dense {dtype: 8 shape: 1 chunked: true}`, "12345678"),
		"a bool is":            pieces(`dense {dtype: 9 shape: 1 chunked: true}`, "\x02"),
		"outside its value":    pieces(four, "abcd")[1:],
	} {
		_, err := receive(stream)
		wantError(t, err, want)
	}
}

const abc = `values {dtype: 2 shape: 3 data: "abc"}`

var badValues = map[string]string{
	"got none":                    ``,
	"takes 4 bytes, and 3 were":   `dense {dtype: 1 data: "abc"}`,
	"takes 8 bytes, and 0 were":   `dense {dtype: 7}`,
	"dtype(14) is not":            `dense {dtype: 14}`,
	"no dtype has the number 258": `dense {dtype: 258 data: "a"}`,
	"negative":                    `dense {dtype: 2 shape: [-1, 0]}`,
	"too large":                   `dense {dtype: 2 shape: [4294967296, 4294967296]}`,
	"65 axes":                     `dense {dtype: 2 data: "a"` + strings.Repeat(" shape: 1", 65) + `}`,
	"a bool is a byte of 0 or 1":  `dense {dtype: 9 data: "\2"}`,
	"needs 2 elements, and 1":     `dense {dtype: 8 shape: 2 strings: "a"}`,
	"of strings has data":         `dense {dtype: 8 strings: "a" data: "a"}`,
	"of uint8 has strings":        `dense {dtype: 2 strings: "a" data: "a"}`,
	"cannot come in chunks":       `dense {dtype: 2 chunked: true}`,
	"a tensor is missing":         `ragged {offsets <0>}`,
	"levels of offsets, got 0":    `ragged {` + abc + `}`,
	"levels of offsets, got 17":   `ragged {` + strings.Repeat("offsets <0 1> ", 16) + `offsets <0 3> ` + abc + `}`,
	"do not start with 0":         `ragged {offsets <1 3> ` + abc + `}`,
	"level 0 decrease":            `ragged {offsets <0 4 3> ` + abc + `}`,
	"level 0 end at 3, and there": `ragged {offsets <0 3> offsets <0 1 3> ` + abc + `}`,
	"offsets to be int64":         `ragged {offsets {dtype: 2 shape: 2 data: "\0\3"} ` + abc + `}`,
	"have no rows":                `sparse_rows {ids <> values {dtype: 2 data: "a"}}`,
	"2 row ids":                   `sparse_rows {ids <0 1> height: 9 ` + abc + `}`,
	"no row 9 in a height of 9":   `sparse_rows {ids <0 1 9> height: 9 ` + abc + `}`,
	"no row -1 in a height of 9":  `sparse_rows {ids <0 -1 2> height: 9 ` + abc + `}`,
}

func TestBadValuesAreRefused(t *testing.T) {
	for want, text := range badValues {
		_, err := Decode(must(proto.Marshal(message(text))))
		wantError(t, err, want)
	}
	released := letters("a")
	released.Release()
	for want, v := range map[string]Value{
		"got <nil>":      nil,
		"got *kind":      (*Dense)(nil),
		"values are nil": Dense{},
		"released":       Dense{Values: released},
		"decrease":       Ragged{Offsets: [][]int64{{0, 2, 1}}, Values: letters("a", 1)},
	} {
		wantError(t, Encode(io.Discard, v), want)
	}
}

func FuzzValue(f *testing.F) {
	for _, v := range samples() {
		f.Add(encoded(v))
	}
	for _, text := range badValues {
		f.Add(must(proto.Marshal(message(text))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Decode(data)
		if err != nil {
			return
		}
		defer v.Release()
		again := must(Decode(encoded(v)))
		defer again.Release()
		if !bytes.Equal(encoded(again), encoded(v)) {
			t.Fatalf("%v came back as %v", v, again)
		}
		if r, ok := v.(Ragged); ok {
			if p, err := kind.NewPadding(r, nil); err == nil && p.Bytes(tensor.Bool) < 1<<20 {
				rows, mask := must(p.Rows()), must(p.Mask())
				defer tensor.Sequence{rows, mask}.Release()
				if items := strings.Count(fmt.Sprint(must(tensor.Read[bool](mask))), "true"); items != r.Values.Shape()[0] {
					t.Fatalf("the mask of %v has %d items", r, items)
				}
			}
		}
	})
}

func FuzzChunks(f *testing.F) {
	for _, text := range []string{`dense {dtype: 2 shape: 9 chunked: true}`, `sparse_rows {height: 1 ids {dtype: 7 shape: 1 chunked: true} values {dtype: 9 shape: 1 chunked: true}}`} {
		stream := pieces(text, "\x00\x00\x00\x00\x00\x00\x00\x00", "\x01")
		f.Add(stream[0], stream[1], stream[2])
	}
	f.Fuzz(func(t *testing.T, first, second, third []byte) {
		if v, err := receive([][]byte{first, second, third}); err == nil {
			defer v.Release()
			if _, err := Decode(encoded(v)); err != nil {
				t.Fatalf("%v was received, and cannot be sent on: %v", v, err)
			}
		}
	})
}
