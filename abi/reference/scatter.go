package reference

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	define(byFamily(scatter[float64], scatter[int64], scatter[uint64]), func(p abi.Scatter) signature {
		s := signature{inputs: []abi.DType{shared, abi.Int64, shared}, output: shared}
		if p.Func != "" {
			s.function, s.choices = p.Func, folds
		}
		return s
	})
}

func scatter[T number](p abi.Scatter, call *abi.Call) error {
	indices, updates, out := call.Inputs[1], call.Inputs[2], call.Outputs[0]
	move(out, 0, call.Inputs[0], 0, out.Len())
	if last := len(out.Dims) - 1; p.Func == "" && p.Axis != last && indices.Strides[last] == 0 && indices.Dims[last] > 1 {
		return scatterRows(p.Axis, indices, updates, out)
	}
	var places [blockSize]int
	var codes [blockSize]uint64
	for start, n := range blocks(indices.Len()) {
		if err := locateIndexed(out.Layout, p.Axis, indices, start, places[:n]); err != nil {
			return err
		}
		if p.Func != "" {
			foldAt(out, places[:n], load[T](updates, start, n), p.Func)
			continue
		}
		read(updates, start, codes[:n])
		writeAt(out, places[:n], codes[:n])
	}
	return nil
}

// scatterRows moves whole rows, where each has one index throughout.
func scatterRows(axis int, indices, updates, out abi.View) error {
	last := len(out.Dims) - 1
	width := indices.Dims[last]
	indices.Dims = append(slices.Clone(indices.Dims[:last]), 1)
	var places [blockSize]int
	for start, n := range blocks(indices.Len()) {
		if err := locateIndexed(abi.Dense(out.Dims...), axis, indices, start, places[:n]); err != nil {
			return err
		}
		for i, place := range places[:n] {
			move(out, place, updates, (start+i)*width, width)
		}
	}
	return nil
}

// foldAt joins values to elements one by one, since a place may come twice.
func foldAt[T number](view abi.View, places []int, values []T, name abi.Func) {
	fold, _ := folder[T](name, view.DType)
	var code [1]uint64
	var element [1]T
	for i, v := range values {
		readAt(view, places[i:i+1], code[:])
		decode(view.DType, code[:], element[:])
		element[0] = fold(element[0], v)
		encode(view.DType, element[:], code[:])
		writeAt(view, places[i:i+1], code[:])
	}
}
