package reference

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	indexed := signature{inputs: []abi.DType{shared, abi.Int64}, output: shared}
	define(copyElements[abi.Copy], func(abi.Copy) signature { return signature{inputs: alike(1), output: shared} })
	define(gather, func(abi.Gather) signature { return indexed })
	define(gatherElements, func(abi.GatherElements) signature { return indexed })
	define(appendRows, func(abi.Append) signature {
		return signature{inputs: []abi.DType{shared, shared, abi.Int64}, output: shared}
	})
	define(literal, func(abi.Literal) signature { return signature{output: abi.Int64} })
	define(enumerate, func(abi.Iota) signature { return signature{output: abi.Int64} })
}

func copyElements[P abi.Primitive](_ P, call *abi.Call) error {
	move(call.Outputs[0], 0, call.Inputs[0], 0, call.Outputs[0].Len())
	return nil
}

func gather(p abi.Gather, call *abi.Call) error {
	data := call.Inputs[0]
	outer, size, inner := split(data.Dims, p.Axis, p.Axis)
	indices := loadAll[int64](call.Inputs[1])
	if err := resolveIndices(indices, p.Axis, size); err != nil {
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
	var places [blockSize]int
	var codes [blockSize]uint64
	for start, n := range blocks(call.Outputs[0].Len()) {
		if err := locateIndexed(call.Inputs[0].Layout, p.Axis, call.Inputs[1], start, places[:n]); err != nil {
			return err
		}
		readAt(call.Inputs[0], places[:n], codes[:n])
		write(call.Outputs[0], start, codes[:n])
	}
	return nil
}

// locateIndexed fills places, at most a block, with where the indices from start on
// point to along an axis of data.
func locateIndexed(data abi.Layout, axis int, indices abi.View, start int, places []int) error {
	// firsts has where each would point if it were 0.
	firsts := abi.Layout{Offset: data.Offset, Dims: indices.Dims, Strides: slices.Clone(data.Strides)}
	firsts.Strides[axis] = 0
	locate(firsts, start, places)
	block := make([]int64, len(places), blockSize)
	loadInto(block, indices, start)
	if err := resolveIndices(block, axis, data.Dims[axis]); err != nil {
		return err
	}
	for i, index := range block {
		places[i] += int(index) * data.Strides[axis]
	}
	return nil
}

// resolveIndices checks indices into an axis of the given size, and leaves none negative.
func resolveIndices(indices []int64, axis, size int) error {
	n := int64(size)
	for i, index := range indices {
		switch {
		case n == 0:
			return abi.DataError(fmt.Sprintf("index %d is out of range: axis %d is empty", index, axis))
		case index < -n || index >= n:
			return abi.DataError(fmt.Sprintf("index %d is out of range: axis %d takes %d to %d", index, axis, -n, n-1))
		case index < 0:
			indices[i] += n
		}
	}
	return nil
}

func appendRows(_ abi.Append, call *abi.Call) error {
	old, fresh, out := call.Inputs[0], call.Inputs[1], call.Outputs[0]
	heads, capacity, depth := out.Dims[1], out.Dims[2], out.Dims[3]
	cached, count := old.Dims[2], fresh.Dims[2]
	var zeros [blockSize]uint64
	for batch, kept := range loadAll[int64](call.Inputs[2]) {
		if kept < 0 || kept > int64(min(cached, capacity-count)) {
			return abi.DataError(fmt.Sprintf("%d is out of range for the rows to keep: there are %d, and room for %d", kept, cached, capacity-count))
		}
		before, added := int(kept)*depth, count*depth
		for head := batch * heads; head < (batch+1)*heads; head++ {
			at := head * capacity * depth
			move(out, at, old, head*cached*depth, before)
			move(out, at+before, fresh, head*added, added)
			for start, n := range blocks(capacity*depth - before - added) {
				write(out, at+before+added+start, zeros[:n])
			}
		}
	}
	return nil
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
