// Package transfer puts values into Tenon's own protobuf messages and takes them out,
// whole or in chunks. Their bytes go as payloads: see package payload.
package transfer

import (
	"fmt"

	"github.com/tenon-runtime/tenon/host/internal/format/kind"
	"github.com/tenon-runtime/tenon/host/internal/format/payload"
	"github.com/tenon-runtime/tenon/host/internal/format/wirepb"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// Schema has the payload fields of Tenon's messages.
var Schema = payload.NewSchema(payload.Field(&wirepb.Tensor{}, "data"), payload.Field(&wirepb.Piece{}, "data"))

// PutValue returns v as a part of m, to which it attaches the bytes.
func PutValue(m *payload.Message, v kind.Any) (*wirepb.Value, error) {
	return describe(v, func(t *tensor.Tensor) (*wirepb.Tensor, error) { return PutTensor(m, t) })
}

// PutTensor is PutValue for a lone tensor.
func PutTensor(m *payload.Message, t *tensor.Tensor) (*wirepb.Tensor, error) {
	header := headerOf(t)
	if t.DType() != tensor.String {
		m.Attach(header, t)
		return header, nil
	}
	strings, err := tensor.Read[string](t)
	for _, s := range strings {
		header.Strings = append(header.Strings, []byte(s))
	}
	return header, err
}

func headerOf(t *tensor.Tensor) *wirepb.Tensor {
	return &wirepb.Tensor{Dtype: uint32(t.DType()), Shape: lists.Convert[int64](t.Shape())}
}

// describe returns the message for v. put is given its tensors in the order of their chunks.
func describe(v kind.Any, put func(*tensor.Tensor) (*wirepb.Tensor, error)) (*wirepb.Value, error) {
	err := kind.Check(v)
	if err != nil {
		return nil, err
	}
	whole := func(t *tensor.Tensor) (header *wirepb.Tensor) {
		if err == nil {
			header, err = put(t)
		}
		return header
	}
	indices := func(list []int64) *wirepb.Tensor {
		var t *tensor.Tensor
		if err == nil {
			t, err = tensor.From(list, len(list))
		}
		defer t.Release()
		return whole(t)
	}
	var header wirepb.Value
	switch v := v.(type) {
	case kind.Dense:
		header.Kind = &wirepb.Value_Dense{Dense: whole(v.Values)}
	case kind.Ragged:
		ragged := &wirepb.Ragged{}
		for _, offsets := range v.Offsets {
			ragged.Offsets = append(ragged.Offsets, indices(offsets))
		}
		ragged.Values = whole(v.Values)
		header.Kind = &wirepb.Value_Ragged{Ragged: ragged}
	case kind.SparseRows:
		rows := &wirepb.SparseRows{Ids: indices(v.IDs), Values: whole(v.Values), Height: int64(v.Height)}
		header.Kind = &wirepb.Value_SparseRows{SparseRows: rows}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot send the value: %w", err)
	}
	return &header, nil
}
