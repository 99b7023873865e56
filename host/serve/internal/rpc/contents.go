package rpc

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// contents has the elements of a request's inputs, all raw or all typed.
type contents struct {
	inputs []*pb.Tensor
	raw    []*tensor.Tensor
	used   int
}

func (c *contents) Read(index int, dtype tensor.DType, shape []int) (*tensor.Tensor, error) {
	typed := c.inputs[index].GetContents()
	switch {
	case len(c.raw) == 0:
		return fromTyped(typed, dtype, shape)
	case countOf(typed) > 0:
		return nil, errors.New("it has contents, and the request has raw_input_contents")
	case c.used == len(c.raw):
		return nil, fmt.Errorf("the %d raw_input_contents end before it", len(c.raw))
	}
	c.used++
	return inference.FromRaw(c.raw[c.used-1], dtype, shape)
}

func (c *contents) End() error {
	if c.used < len(c.raw) {
		return status.Errorf(codes.InvalidArgument, "there are %d raw_input_contents for %d inputs", len(c.raw), c.used)
	}
	for _, in := range c.inputs {
		in.Contents = nil // they need not wait in the queue
	}
	return nil
}

func countOf(c *pb.Contents) int {
	return len(c.GetBoolContents()) + len(c.GetIntContents()) + len(c.GetInt64Contents()) + len(c.GetUintContents()) +
		len(c.GetUint64Contents()) + len(c.GetFp32Contents()) + len(c.GetFp64Contents()) + len(c.GetBytesContents())
}

func fromTyped(c *pb.Contents, dtype tensor.DType, shape []int) (t *tensor.Tensor, err error) {
	switch dtype {
	case tensor.Bool:
		t, err = tensor.From(c.GetBoolContents(), shape...)
	case tensor.Int8:
		t, err = narrow[int8](c.GetIntContents(), shape)
	case tensor.Int16:
		t, err = narrow[int16](c.GetIntContents(), shape)
	case tensor.Int32:
		t, err = tensor.From(c.GetIntContents(), shape...)
	case tensor.Int64:
		t, err = tensor.From(c.GetInt64Contents(), shape...)
	case tensor.Uint8:
		t, err = narrow[uint8](c.GetUintContents(), shape)
	case tensor.Uint16:
		t, err = narrow[uint16](c.GetUintContents(), shape)
	case tensor.Uint32:
		t, err = tensor.From(c.GetUintContents(), shape...)
	case tensor.Uint64:
		t, err = tensor.From(c.GetUint64Contents(), shape...)
	case tensor.Float32:
		t, err = tensor.From(c.GetFp32Contents(), shape...)
	case tensor.Float64:
		t, err = tensor.From(c.GetFp64Contents(), shape...)
	case tensor.String:
		texts := make([]string, len(c.GetBytesContents()))
		for i, text := range c.GetBytesContents() {
			texts[i] = string(text)
		}
		t, err = tensor.From(texts, shape...)
	default:
		return nil, fmt.Errorf("%s has no typed contents: send it in raw_input_contents", inference.Datatype(dtype))
	}
	if err == nil && t.Len() != countOf(c) {
		t.Release()
		return nil, fmt.Errorf("it has contents of another type than %s", inference.Datatype(dtype))
	}
	return t, err
}

func narrow[To int8 | int16 | uint8 | uint16, From int32 | uint32](wide []From, shape []int) (*tensor.Tensor, error) {
	if i := slices.IndexFunc(wide, func(n From) bool { return From(To(n)) != n }); i >= 0 {
		return nil, fmt.Errorf("element %d is %d, which is no %T", i, wide[i], To(0))
	}
	elements := make([]To, len(wide))
	for i, n := range wide {
		elements[i] = To(n)
	}
	return tensor.From(elements, shape...)
}
