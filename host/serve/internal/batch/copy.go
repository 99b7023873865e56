package batch

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Concatenate joins tensors of one dtype and rank along their first axis. It fills the
// other axes out to the largest with zeros.
func Concatenate(parts []*tensor.Tensor) (*tensor.Tensor, error) {
	dtype, shape := parts[0].DType(), make([]int, len(parts[0].Shape()))
	for _, part := range parts {
		sizes := part.Shape()
		if part.DType() != dtype || len(sizes) != len(shape) || len(sizes) == 0 || dtype.Bits()%8 != 0 {
			return nil, fmt.Errorf("%v and %v cannot be joined", parts[0], part)
		}
		shape[0] += sizes[0]
		for axis := 1; axis < len(shape); axis++ {
			shape[axis] = max(shape[axis], sizes[axis])
		}
	}
	if dtype == tensor.String {
		joined := make([]string, count(shape))
		rest := joined
		for _, part := range parts {
			texts, err := tensor.Read[string](part)
			if err != nil {
				return nil, err
			}
			copyCorner(rest, shape, texts, part.Shape(), 1)
			rest = rest[part.Shape()[0]*count(shape[1:]):]
		}
		return tensor.From(joined, shape...)
	}
	return tensor.Fill(dtype, shape, func(rest []byte) error {
		clear(rest)
		for _, part := range parts {
			err := part.ViewBytes(func(data []byte) error {
				copyCorner(rest, shape, data, part.Shape(), dtype.Size(1))
				return nil
			})
			if err != nil {
				return err
			}
			rest = rest[dtype.Size(part.Shape()[0]*count(shape[1:])):]
		}
		return nil
	})
}

// cutter copies successive rows out of a tensor.
type cutter struct {
	from  *tensor.Tensor
	texts []string
	// done counts the elements in the rows that have been taken.
	done int
}

func newCutter(t *tensor.Tensor) (c *cutter, err error) {
	c = &cutter{from: t}
	if t.DType() == tensor.String {
		c.texts, err = tensor.Read[string](t)
	} else if t.DType().Bits()%8 != 0 {
		err = fmt.Errorf("%v cannot be split", t)
	}
	return c, err
}

// next returns the start of each of the next shape[0] rows.
func (c *cutter) next(shape []int) (*tensor.Tensor, error) {
	dtype, whole, start := c.from.DType(), c.from.Shape(), c.done
	c.done += shape[0] * count(whole[1:])
	if dtype == tensor.String {
		texts := make([]string, count(shape))
		copyCorner(texts, shape, c.texts[start:], whole, 1)
		return tensor.From(texts, shape...)
	}
	return tensor.Fill(dtype, shape, func(part []byte) error {
		return c.from.ViewBytes(func(data []byte) error {
			copyCorner(part, shape, data[dtype.Size(start):], whole, dtype.Size(1))
			return nil
		})
	})
}

// copyCorner copies the indices that two arrays of one rank share. An element is width items.
func copyCorner[T any](to []T, toShape []int, from []T, fromShape []int, width int) {
	rows := min(toShape[0], fromShape[0])
	toRow, fromRow := width*count(toShape[1:]), width*count(fromShape[1:])
	if slices.Equal(toShape[1:], fromShape[1:]) {
		copy(to, from[:rows*fromRow])
		return
	}
	if toRow > 0 && fromRow > 0 {
		for row := range rows {
			copyCorner(to[row*toRow:], toShape[1:], from[row*fromRow:], fromShape[1:], width)
		}
	}
}

func count(shape []int) int { return abi.Layout{Dims: shape}.Len() }
