package inference

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// datatypes has the protocol's name for each dtype that it can carry.
var datatypes = [math.MaxUint8 + 1]string{
	tensor.Bool: "BOOL", tensor.String: "BYTES",
	tensor.Uint8: "UINT8", tensor.Uint16: "UINT16", tensor.Uint32: "UINT32", tensor.Uint64: "UINT64",
	tensor.Int8: "INT8", tensor.Int16: "INT16", tensor.Int32: "INT32", tensor.Int64: "INT64",
	tensor.Float16: "FP16", tensor.BFloat16: "BF16", tensor.Float32: "FP32", tensor.Float64: "FP64",
}

// lengthBytes is the size of the length that comes before each string in a raw tensor.
const lengthBytes = 4

// FromRaw returns the tensor that raw, a tensor of bytes, encodes. Only strings are copied.
func FromRaw(raw *tensor.Tensor, dtype tensor.DType, shape []int) (t *tensor.Tensor, err error) {
	if dtype != tensor.String {
		return payload.As(raw, dtype, shape)
	}
	count := abi.Layout{Dims: shape}.Len()
	err = raw.ViewBytes(func(data []byte) error {
		texts := make([]string, 0, min(count, len(data)/lengthBytes))
		for rest := string(data); len(rest) > 0; {
			if len(texts) == count {
				return fmt.Errorf("%d bytes follow the %d strings of the shape %v", len(rest), count, shape)
			}
			if len(rest) < lengthBytes {
				return fmt.Errorf("the length of string %d is cut short", len(texts))
			}
			length := binary.LittleEndian.Uint32([]byte(rest[:lengthBytes]))
			if rest = rest[lengthBytes:]; uint64(length) > uint64(len(rest)) {
				return fmt.Errorf("string %d has the length %d, and %d bytes are left", len(texts), length, len(rest))
			}
			texts, rest = append(texts, rest[:length]), rest[length:]
		}
		t, err = tensor.From(texts, shape...)
		return err
	})
	return t, err
}

// Raw returns a new hold on a tensor whose bytes are the raw form of t.
func Raw(t *tensor.Tensor) (*tensor.Tensor, error) {
	if t.DType() != tensor.String {
		return t.Clone(), nil
	}
	texts, err := tensor.Read[string](t)
	if err != nil {
		return nil, err
	}
	size := lengthBytes * len(texts)
	for _, text := range texts {
		size += len(text)
	}
	return tensor.Fill(tensor.Uint8, []int{size}, func(data []byte) error {
		data = data[:0]
		for _, text := range texts {
			data = append(binary.LittleEndian.AppendUint32(data, uint32(len(text))), text...)
		}
		return nil
	})
}

// Datatype returns the protocol's name for a dtype, which is empty if it has none.
func Datatype(dtype tensor.DType) string { return datatypes[dtype] }
