package transfer

import (
	"errors"
	"fmt"
	"math"

	"github.com/tenon-runtime/tenon/host/internal/format/kind"
	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/lists"
)

const maxRank = 64

// TakeValue returns the value that a part of m describes, without copying its tensor.
func TakeValue(m *payload.Message, header *wirepb.Value) (kind.Any, error) {
	return assemble(header, func(part *wirepb.Tensor) (*tensor.Tensor, error) { return TakeTensor(m, part) })
}

// TakeTensor is TakeValue for a lone tensor.
func TakeTensor(m *payload.Message, header *wirepb.Tensor) (*tensor.Tensor, error) {
	dtype, shape, _, err := typeOf(header)
	if err != nil {
		return nil, err
	}
	data := m.Payloads(header)
	switch {
	case header.GetChunked():
		return nil, fmt.Errorf("%s cannot come in chunks here", value.Describe(dtype, shape))
	case dtype == tensor.String && len(data) > 0 && data[0].Len() > 0:
		return nil, errors.New("a tensor of strings has data")
	case dtype == tensor.String:
		strings := lists.Map(header.GetStrings(), func(s []byte) string { return string(s) })
		return tensor.From(strings, shape...)
	case len(data) > 0:
		return payload.As(data[0], dtype, shape)
	}
	none, err := tensor.Zeros(tensor.Uint8, 0) // stock encoders leave out an empty field
	if err != nil {
		return nil, err
	}
	defer none.Release()
	return payload.As(none, dtype, shape)
}

func typeOf(header *wirepb.Tensor) (dtype tensor.DType, shape []int, size int, err error) {
	dtype = tensor.DType(header.GetDtype())
	switch {
	case header == nil:
		err = errors.New("a tensor is missing")
	case header.GetDtype() > math.MaxUint8:
		err = fmt.Errorf("no dtype has the number %d", header.GetDtype())
	case len(header.GetShape()) > maxRank:
		err = fmt.Errorf("a tensor has %d axes, and the most is %d", len(header.GetShape()), maxRank)
	case dtype != tensor.String && len(header.GetStrings()) > 0:
		err = fmt.Errorf("a tensor of %v has strings", dtype)
	default:
		shape = lists.Convert[int](header.GetShape())
		size, err = value.SizeOf(dtype, shape)
	}
	return dtype, shape, size, err
}

// assemble undoes describe, and asks take for the tensors in the same order.
func assemble(header *wirepb.Value, take func(*wirepb.Tensor) (*tensor.Tensor, error)) (v kind.Any, err error) {
	whole := func(part *wirepb.Tensor) (t *tensor.Tensor) {
		if err == nil {
			t, err = take(part)
		}
		return t
	}
	indices := func(role string, part *wirepb.Tensor) (list []int64) {
		if err == nil && (part.GetDtype() != uint32(tensor.Int64) || len(part.GetShape()) != 1) {
			err = fmt.Errorf("expected the %s to be int64 of rank 1", role)
		}
		if t := whole(part); err == nil {
			defer t.Release()
			list, err = tensor.Read[int64](t)
		}
		return list
	}
	switch header.GetKind().(type) {
	case *wirepb.Value_Dense:
		v = kind.Dense{Values: whole(header.GetDense())}
	case *wirepb.Value_Ragged:
		var levels [][]int64
		for _, offsets := range header.GetRagged().GetOffsets() {
			levels = append(levels, indices("offsets", offsets))
		}
		v = kind.Ragged{Offsets: levels, Values: whole(header.GetRagged().GetValues())}
	case *wirepb.Value_SparseRows:
		rows := header.GetSparseRows()
		v = kind.SparseRows{IDs: indices("row ids", rows.GetIds()), Values: whole(rows.GetValues()), Height: int(rows.GetHeight())}
	default:
		return nil, errors.New("expected a dense value, a ragged one or sparse rows, got none")
	}
	if err == nil {
		err = kind.Check(v)
	}
	if err != nil {
		v.Release()
		return nil, err
	}
	return v, nil
}
