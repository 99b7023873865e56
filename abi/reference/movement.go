package reference

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	indexed := signature{inputs: []abi.DType{shared, abi.Int64}, output: shared}
	define(copyElements, func(abi.Copy) signature { return signature{inputs: alike(1), output: shared} })
	define(gather, func(abi.Gather) signature { return indexed })
	define(gatherElements, func(abi.GatherElements) signature { return indexed })
	define(literal, func(abi.Literal) signature { return signature{output: abi.Int64} })
	define(enumerate, func(abi.Iota) signature { return signature{output: abi.Int64} })
}

func copyElements(_ abi.Copy, call *abi.Call) error {
	move(call.Outputs[0], 0, call.Inputs[0], 0, call.Outputs[0].Len())
	return nil
}

func gather(p abi.Gather, call *abi.Call) error {
	data := call.Inputs[0]
	outer, size, inner := split(data.Dims, p.Axis, p.Axis)
	indices, err := loadIndices(call.Inputs[1], p.Axis, size)
	if err != nil {
		return err
	}
	for o := range outer {
		for i, index := range indices {
			move(call.Outputs[0], (o*len(indices)+i)*inner, data, (o*size+int(index))*inner, inner)
		}
	}
	return nil
}

func gatherElements(p abi.GatherElements, call *abi.Call) error {
	data, out := call.Inputs[0], call.Outputs[0]
	indices, err := loadIndices(call.Inputs[1], p.Axis, data.Dims[p.Axis])
	if err != nil {
		return err
	}
	// firsts has what each element of the output would be if its index were 0.
	firsts := abi.Layout{Offset: data.Offset, Dims: out.Dims, Strides: slices.Clone(data.Strides)}
	firsts.Strides[p.Axis] = 0
	var places [blockSize]int
	var codes [blockSize]uint64
	for start, n := range blocks(len(indices)) {
		locate(firsts, start, places[:n])
		for i := range n {
			places[i] += int(indices[start+i]) * data.Strides[p.Axis]
		}
		readAt(data, places[:n], codes[:n])
		write(out, start, codes[:n])
	}
	return nil
}

// loadIndices returns indices into an axis of the given size, none negative.
func loadIndices(view abi.View, axis, size int) ([]int64, error) {
	indices, n := loadAll[int64](view), int64(size)
	for i, index := range indices {
		switch {
		case n == 0:
			return nil, fmt.Errorf("index %d is out of range: axis %d is empty", index, axis)
		case index < -n || index >= n:
			return nil, fmt.Errorf("index %d is out of range: axis %d takes %d to %d", index, axis, -n, n-1)
		case index < 0:
			indices[i] += n
		}
	}
	return indices, nil
}

func literal(_ abi.Literal, call *abi.Call) error {
	values := make([]int64, len(call.Params))
	for i, param := range call.Params {
		values[i] = int64(param)
	}
	store(call.Outputs[0], 0, values)
	return nil
}

func enumerate(_ abi.Iota, call *abi.Call) error {
	var codes [blockSize]uint64
	for start, n := range blocks(call.Outputs[0].Len()) {
		for i := range n {
			codes[i] = uint64(start + i)
		}
		write(call.Outputs[0], start, codes[:n])
	}
	return nil
}
