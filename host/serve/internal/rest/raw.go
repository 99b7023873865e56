package rest

import (
	"io"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// rawBody is a body with no JSON: the bytes of a model's only input, or its only string.
type rawBody []byte

func (h *handler) readRawBody(b io.Reader, model *pb.ModelName) (*pb.InferRequest, inference.Data, error) {
	m, err := h.Models.Acquire(model.Name, model.Version)
	if err != nil {
		return nil, nil, err
	}
	defer m.Release()
	if len(m.Inputs) != 1 {
		return nil, nil, inference.Invalid("a body without JSON is one input, and the model has %d", len(m.Inputs))
	}
	data, err := io.ReadAll(b)
	if err != nil {
		return nil, nil, err
	}
	port := m.Inputs[0]
	return &pb.InferRequest{
		ModelName: model.Name, ModelVersion: model.Version,
		Parameters: inference.Parameters{binaryOutputsKey: inference.Boolean(true)},
		Inputs:     []*pb.Tensor{{Name: port.Name, Datatype: inference.Datatype(port.DType), Shape: deduceShape(port, len(data))}},
	}, rawBody(data), nil
}

// deduceShape has the last free axis take up the bytes, and gives the others size 1.
func deduceShape(port host.Port, bytes int) []int64 {
	left := 1
	if port.DType != tensor.String {
		left = bytes / port.DType.Size(1)
	}
	shape := make([]int64, len(port.Shape))
	for axis, size := range port.Shape {
		if size >= 0 {
			shape[axis], left = int64(size), left/max(size, 1)
		}
	}
	for axis, size := range slices.Backward(port.Shape) {
		if size < 0 {
			shape[axis], left = int64(left), 1
		}
	}
	return shape
}

func (b rawBody) Read(_ int, dtype tensor.DType, shape []int) (*tensor.Tensor, error) {
	if dtype == tensor.String {
		return tensor.From([]string{string(b)}, shape...)
	}
	raw, err := tensor.From(b, len(b))
	if err != nil {
		return nil, err
	}
	defer raw.Release()
	return inference.FromRaw(raw, dtype, shape)
}

func (rawBody) End() error { return nil }
