package inference

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// classification is Triton's extension of that name, which returns an output's largest scores.
type classification struct {
	count int
	// batched ranks each row. Otherwise the whole tensor is ranked as one, whatever its shape.
	batched bool
	labels  []string
}

// of returns the scores as "VALUE:INDEX", or "VALUE:INDEX:LABEL", in the shape [k] or [rows, k].
func (c classification) of(t *tensor.Tensor) (*tensor.Tensor, error) {
	switch dtype := t.DType(); {
	case dtype == tensor.Float64:
		return largest[float64](t, dtype, c)
	case dtype.IsFloat():
		return largest[float32](t, tensor.Float32, c)
	case dtype.IsSigned():
		return largest[int64](t, tensor.Int64, c)
	case dtype.IsInteger():
		return largest[uint64](t, tensor.Uint64, c)
	}
	return nil, errors.New("classification needs numbers")
}

func largest[T float32 | float64 | int64 | uint64](t *tensor.Tensor, dtype tensor.DType, c classification) (*tensor.Tensor, error) {
	wide, err := t.Convert(dtype)
	if err != nil {
		return nil, err
	}
	defer wide.Release()
	shape, width := t.Shape(), t.Len()
	if c.batched && len(shape) > 0 {
		shape, width = []int{shape[0]}, abi.Layout{Dims: shape[1:]}.Len()
	} else {
		shape = nil
	}
	k := min(c.count, width)
	var classes []string
	err = tensor.View(wide, func(scores []T) {
		order := make([]int, min(width, len(scores)))
		for row := range slices.Chunk(scores, max(width, 1)) {
			for i := range order {
				order[i] = i
			}
			slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(row[b], row[a]), a-b) })
			for _, i := range order[:k] {
				class := fmt.Sprintf("%v:%d", row[i], i)
				if i < len(c.labels) && c.labels[i] != "" {
					class += ":" + c.labels[i]
				}
				classes = append(classes, class)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return tensor.From(classes, append(shape, k)...)
}
