// Package onnxvalue takes the .pb files of ONNX's test data and gives values, and writes them
// back. Packages datafile and onnxcase call it.
package onnxvalue

import (
	"errors"
	"fmt"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Decode reads the protobuf message that holds a value of the declared type.
func Decode(data []byte, declared *onnx.Type) (tensor.Value, error) {
	parsed, err := onnx.ParseValue(data, declared)
	if err != nil {
		return nil, err
	}
	return valueOf(parsed)
}

func valueOf(parsed any) (tensor.Value, error) {
	switch parsed := parsed.(type) {
	case *onnx.Tensor:
		return tensorOf(parsed)
	case *onnx.Map:
		return dictOf(parsed)
	case []any:
		items := make(tensor.Sequence, len(parsed))
		for i, item := range parsed {
			var err error
			if items[i], err = valueOf(item); err != nil {
				return nil, fmt.Errorf("item %d: %w", i, err)
			}
		}
		return items, nil
	}
	return nil, nil // an empty optional
}

func tensorOf(t *onnx.Tensor) (*tensor.Tensor, error) {
	if t.DType == tensor.String {
		return tensor.From(t.Strings, t.Dims...)
	}
	return tensor.Fill(t.DType, t.Dims, func(data []byte) error {
		if len(data) != len(t.Data) {
			return fmt.Errorf("expected %d bytes of %v, got %d", len(data), t.DType, len(t.Data))
		}
		copy(data, t.Data)
		return nil
	})
}

func dictOf(m *onnx.Map) (dict tensor.Dict, err error) {
	joined := &onnx.Tensor{DType: tensor.Float32, Dims: []int{len(m.Values)}}
	for i, value := range m.Values {
		t, ok := value.(*onnx.Tensor)
		if !ok || i > 0 && t.DType != joined.DType {
			return dict, errors.New("the values of a map must be scalars of one dtype")
		}
		joined.DType = t.DType
		joined.Data, joined.Strings = append(joined.Data, t.Data...), append(joined.Strings, t.Strings...)
	}
	if dict.Keys, err = tensorOf(m.Keys); err == nil {
		dict.Values, err = tensorOf(joined)
	}
	return dict, err
}
