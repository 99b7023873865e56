package onnx_test

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
)

// header begins a TensorProto named w.
func header(dtype abi.DType, dims ...int) message {
	return onnxtest.EncodeTensor(&onnx.Tensor{Name: "w", DType: dtype, Dims: dims})
}

func TestTypedFields(t *testing.T) {
	for name, test := range map[string]struct {
		tensor message
		want   []byte
	}{
		"float32":  {header(abi.Float32, 3).Float(4, 1).Bytes(4, abi.Bytes([]float32{2, 3})), abi.Bytes([]float32{1, 2, 3})},
		"float64":  {header(abi.Float64).Bytes(10, abi.Bytes([]float64{0.1})), abi.Bytes([]float64{0.1})},
		"float16":  {header(abi.Float16, 2).Int(5, 0x3c00).Int(5, 0xc001), []byte{0, 0x3c, 1, 0xc0}},
		"int8":     {header(abi.Int8, 2).Int(5, -1).Int(5, 5), []byte{0xff, 5}},
		"int4":     {header(abi.Int4, 3).Int(5, 0xf1).Int(5, 2), []byte{0xf1, 2}},
		"int64":    {header(abi.Int64).Int(7, -1<<40), abi.Bytes([]int64{-1 << 40})},
		"uint32":   {header(abi.Uint32).Int(11, 1<<31), []byte{0, 0, 0, 0x80}},
		"bool":     {header(abi.Bool, 2).Int(5, 256).Int(5, 0), []byte{1, 0}},
		"raw bool": {header(abi.Bool, 2).Bytes(9, []byte{0xff, 0}), []byte{1, 0}},
		"empty":    {header(abi.Float32, 2, 0), nil},
	} {
		if got, err := onnx.ParseValue(test.tensor, nil); err != nil || !bytes.Equal(got.(*onnx.Tensor).Data, test.want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, test.want)
		}
	}
}

func TestLargeBoolsAreZeroOrOne(t *testing.T) {
	f := mustOpen(t, withGraph(message{}.Bytes(5, header(abi.Bool, 6000).Bytes(9, bytes.Repeat([]byte{0, 1, 0xff}, 2000)))))
	wantExtent(t, f, f.Graph.Initializers[0], bytes.Repeat([]byte{0, 1, 1}, 2000))
}

func TestBadTensors(t *testing.T) {
	for want, tensor := range map[string]message{
		"float32[2 3] needs 24 bytes, got 4":     header(abi.Float32, 2, 3).Text(9, "1234"),
		"float32[9000] needs 36000 bytes, got 4": header(abi.Float32, 9000).Text(9, "1234"),
		"needs 1 values, got 2":                  header(abi.Float32).Float(4, 1).Text(4, "1234"),
		"needs 1099511627776 values, got 1":      header(abi.Int64, 1<<40).Int(7, 1),
		"needs 1 values, got 0":                  header(abi.Int64).Int(5, 1),
		"needs 2 strings, got 1":                 header(abi.String, 2).Text(6, "a"),
		"holds strings":                          header(abi.Int8).Text(6, "a"),
		"negative dimension":                     header(abi.Float32, -1),
		"too large":                              header(abi.Float32, 1<<32, 1<<32),
		"complex64, is not supported":            header(14).Text(9, "12345678"),
		"unknown dtype 257":                      header(abi.Float32).Int(2, 257).Text(9, "1234"),
	} {
		_, err := open(withGraph(message{}.Bytes(5, tensor)))
		wantError(t, err, "m.onnx", `tensor "w"`, want)
	}
}

func sparse(values message, indexDims []int, indices []int64, dims ...int64) []byte {
	m := message{}.Bytes(1, values).Bytes(2, header(abi.Int64, indexDims...).Bytes(9, abi.Bytes(indices)))
	for _, dim := range dims {
		m = m.Int(3, dim)
	}
	return withGraph(message{}.Bytes(15, m))
}

func TestSparse(t *testing.T) {
	pair := header(abi.Int16, 2).Int(5, 7).Int(5, -8)
	dense := onnx.Tensor{Name: "w", DType: abi.Int16, Dims: []int{2, 3}, Data: abi.Bytes([]int16{0, 7, 0, 0, 0, -8})}
	for _, test := range []struct {
		file []byte
		want onnx.Tensor
	}{
		{sparse(pair, []int{2}, []int64{1, 5}, 2, 3), dense},
		{sparse(pair, []int{2, 2}, []int64{0, 1, 1, 2}, 2, 3), dense},
		{sparse(header(abi.Uint4, 2).Int(5, 0xba), []int{2}, []int64{1, 2}, 3),
			onnx.Tensor{Name: "w", DType: abi.Uint4, Dims: []int{3}, Data: []byte{0xa0, 0x0b}}},
		{sparse(header(abi.String, 1).Text(6, "a"), []int{1}, []int64{1}, 2),
			onnx.Tensor{Name: "w", DType: abi.String, Dims: []int{2}, Strings: []string{"", "a"}}},
	} {
		if got := *mustOpen(t, test.file).Graph.Initializers[0]; !reflect.DeepEqual(got, test.want) {
			t.Errorf("got %v, want %v", got, test.want)
		}
	}
	for want, file := range map[string][]byte{
		"index 6 is out of range":   sparse(pair, []int{2}, []int64{1, 6}, 2, 3),
		"index 3 is out of range":   sparse(pair, []int{2, 2}, []int64{0, 3, 1, 2}, 2, 3),
		"expected indices of shape": sparse(pair, []int{1}, []int64{1}, 2, 3),
		"past the limit":            sparse(pair, []int{2}, []int64{1, 5}, 1<<40),
	} {
		_, err := open(file)
		wantError(t, err, `sparse tensor "w"`, want)
	}
}

func TestParseValue(t *testing.T) {
	w := ramp("w", 2)
	one := message{}.Bytes(3, onnxtest.EncodeTensor(w))
	for _, test := range []struct {
		kind onnx.Kind
		data message
		want any
	}{
		{onnx.TensorKind, onnxtest.EncodeTensor(w), w},
		{onnx.SequenceKind, nil, []any{}},
		{onnx.SequenceKind, message{}.Bytes(5, one).Bytes(5, nil), []any{[]any{w}, []any{}}},
		{onnx.OptionalKind, message{}.Text(1, "name"), nil},
		{onnx.OptionalKind, message{}.Bytes(5, one), []any{w}},
		{onnx.MapKind, message{}.Int(2, 7).Int(3, -4).Bytes(5, one),
			&onnx.Map{Keys: &onnx.Tensor{DType: abi.Int64, Dims: []int{1}, Data: abi.Bytes([]int64{-4})}, Values: []any{w}}},
		{onnx.MapKind, message{}.Int(2, 8).Text(4, "k").Bytes(5, one),
			&onnx.Map{Keys: &onnx.Tensor{DType: abi.String, Dims: []int{1}, Strings: []string{"k"}}, Values: []any{w}}},
	} {
		if got, err := onnx.ParseValue(test.data, &onnx.Type{Kind: test.kind}); err != nil || !reflect.DeepEqual(got, test.want) {
			t.Errorf("got %v, %v; want %v", got, err, test.want)
		}
	}
	_, err := onnx.ParseValue(onnxtest.EncodeTensor(w), sequence)
	wantError(t, err, "ONNX sequence")
	_, err = onnx.ParseValue(message{}.Int(2, 7).Bytes(5, one), sequence.Elem)
	wantError(t, err, "1 values for 0 keys")
	_, err = onnx.ParseValue(onnxtest.EncodeTensor(external("w", "data", 0, 2)), nil)
	wantError(t, err, "only a model can have external data")
}
