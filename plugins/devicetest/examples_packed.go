package devicetest

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

// rowOffsets returns the offsets of packed rows of the given lengths.
func rowOffsets(lengths ...int) operand {
	offsets := []int64{0}
	for i, length := range lengths {
		offsets = append(offsets, offsets[i]+int64(length))
	}
	return exactly(offsets...)
}

// exactly returns a list that has the given elements, whatever its layout.
func exactly(elements ...int64) operand {
	o := some(abi.Int64, len(elements))
	o.elements = elements
	return o
}

func packedRows(dtype abi.DType, n int) []example {
	of := func(dims ...int) operand { return some(dtype, dims...) }
	offsets, tokens := rowOffsets(slices.Repeat([]int{5, 0, 19, 1}, n)...), 25*n
	q, k, v, y := of(tokens, 4, 8), of(tokens, 2, 8), of(tokens, 2, 12), of(tokens, 4, 12)
	list := []example{
		use(abi.PackedAttention{Scale: 0.25}, q, q, q, q, offsets),
		use(abi.PackedAttention{Scale: 0.35, Causal: true}, y, q, k, v, offsets),
		use(abi.PackedAttention{Scale: 0.35, Window: 3}, y, q, k, v, offsets),
		use(abi.PackedAttention{Scale: 0.35, Biased: true}, y, q, k, v, offsets, of(4, 7)),
		use(abi.PackedAttention{Scale: 1, Causal: true, Window: 6, Biased: true}, y, q, k, v, offsets, of(4, 41)),
	}
	for _, f := range []abi.Func{abi.Add, abi.Mean, abi.Max} {
		list = append(list, use(abi.ReduceRows{Func: f}, of(4*n, 21), of(tokens, 21), offsets))
	}
	return list
}

// badOffsets has offsets that start late, fall, end early and end past the tokens.
func badOffsets() (list []example) {
	heads, x := some(abi.Float32, 4, 2, 8), some(abi.Float32, 4, 8)
	for _, offsets := range []operand{exactly(1, 2, 4), exactly(0, 5, 4), exactly(0, 2, 3), exactly(0, 2, 1<<40)} {
		list = append(list,
			use(abi.PackedAttention{Scale: 1}, heads, heads, heads, heads, offsets),
			use(abi.ReduceRows{Func: abi.Add}, some(abi.Float32, 2, 8), x, offsets))
	}
	return list
}
