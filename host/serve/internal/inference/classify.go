package inference

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// classify returns the k largest scores as "VALUE:INDEX", for each row unless t is one.
func classify(t *tensor.Tensor, k int) (*tensor.Tensor, error) {
	switch dtype := t.DType(); {
	case dtype == tensor.Float64:
		return largest[float64](t, dtype, k)
	case dtype.IsFloat():
		return largest[float32](t, tensor.Float32, k)
	case dtype.IsSigned():
		return largest[int64](t, tensor.Int64, k)
	case dtype.IsInteger():
		return largest[uint64](t, tensor.Uint64, k)
	}
	return nil, errors.New("classification needs numbers")
}

func largest[T float32 | float64 | int64 | uint64](t *tensor.Tensor, dtype tensor.DType, k int) (*tensor.Tensor, error) {
	wide, err := t.Convert(dtype)
	if err != nil {
		return nil, err
	}
	defer wide.Release()
	shape, width := t.Shape(), t.Len()
	if len(shape) > 1 {
		shape, width = []int{shape[0]}, abi.Layout{Dims: shape[1:]}.Len()
	} else {
		shape = nil
	}
	k = min(k, width)
	var classes []string
	err = tensor.View(wide, func(scores []T) {
		order := make([]int, min(width, len(scores)))
		for row := range slices.Chunk(scores, max(width, 1)) {
			for i := range order {
				order[i] = i
			}
			slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(row[b], row[a]), a-b) })
			for _, i := range order[:k] {
				classes = append(classes, fmt.Sprintf("%v:%d", row[i], i))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return tensor.From(classes, append(shape, k)...)
}
