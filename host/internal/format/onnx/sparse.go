package onnx

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

// maxDensified bounds the dense size of all of a file's sparse tensors, which
// the size of the file does not.
const maxDensified = 1 << 30

// stringHeader is the size of a Go string, less its text.
const stringHeader = 16

// sparse decodes a sparse tensor into a dense one.
func (d *decoder) sparse(message field) *Tensor {
	dense := &Tensor{}
	var values *Tensor
	indices := &Tensor{DType: abi.Int64, Dims: []int{0}}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			values = d.tensor(f)
			dense.Name, dense.DType = values.Name, values.DType
		case 2:
			indices = d.tensor(f)
		case 3:
			dense.Dims = d.appendInts(dense.Dims, f)
		}
	}
	switch {
	case d.err != nil:
	case values == nil || len(values.Dims) != 1:
		d.failf("its values are not a tensor of rank 1")
	case values.Extent != nil || indices.Extent != nil: // Locations are only being listed.
	default:
		d.err = d.densify(dense, values, indices)
	}
	if d.err != nil {
		d.err = fmt.Errorf("sparse tensor %q: %w", dense.Name, d.err)
	}
	return dense
}

func (d *decoder) densify(dense, values, indices *Tensor) error {
	count, err := abi.Count(dense.Dims)
	if err != nil {
		return err
	}
	places, err := sparsePlaces(indices, values.Dims[0], dense.Dims, count)
	if err != nil {
		return err
	}
	size := dense.DType.Size(count)
	if dense.DType == abi.String {
		size = count * stringHeader
	}
	if d.densified += size; d.densified > maxDensified {
		return fmt.Errorf("%s%v takes the file's sparse tensors past the limit of %d bytes",
			dense.DType, dense.Dims, maxDensified)
	}
	if dense.DType == abi.String {
		dense.Strings = make([]string, count)
	} else {
		dense.Data = aligned(int64(size))
	}
	for from, to := range places {
		copyElement(dense, to, values, from)
	}
	return nil
}

// sparsePlaces turns n flat indices, or n rows of coordinates, into flat indices.
func sparsePlaces(indices *Tensor, n int, dims []int, count int) ([]int, error) {
	if slices.Equal(indices.Dims, []int{n}) {
		dims = []int{count}
	} else if !slices.Equal(indices.Dims, []int{n, len(dims)}) {
		return nil, fmt.Errorf("expected indices of shape [%d] or [%d %d], got %v", n, n, len(dims), indices.Dims)
	}
	if indices.DType != abi.Int64 {
		return nil, fmt.Errorf("expected int64 indices, got %s", indices.DType)
	}
	coordinates, places := abi.Elements[int64](indices.Data), make([]int, n)
	for i := range places {
		for axis, size := range dims {
			c := coordinates[i*len(dims)+axis]
			if c < 0 || c >= int64(size) {
				return nil, fmt.Errorf("index %d is out of range [0, %d)", c, size)
			}
			places[i] = places[i]*size + int(c)
		}
	}
	return places, nil
}

func copyElement(dst *Tensor, to int, src *Tensor, from int) {
	switch bits := dst.DType.Bits(); {
	case dst.DType == abi.String:
		dst.Strings[to] = src.Strings[from]
	case bits >= 8:
		copy(dst.Data[to*bits/8:], src.Data[from*bits/8:][:bits/8])
	default:
		to, from = to*bits, from*bits
		mask := byte(1)<<bits - 1
		element := src.Data[from/8] >> (from % 8) & mask
		dst.Data[to/8] = dst.Data[to/8]&^(mask<<(to%8)) | element<<(to%8)
	}
}
