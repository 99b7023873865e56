package devicetest

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

// somePages returns pages of 32 tokens, with two layers of two heads of 16.
func somePages(dtype abi.DType, count int) operand {
	pages := some(dtype, count, 2, 2, 2, 32, 16)
	pages.alwaysDense = true
	return pages
}

func paged(dtype abi.DType, n int) []example {
	pages, slots := somePages(dtype, 4), make([]int64, 20*n)
	for i := range slots {
		slots[i] = int64(i*37+5) % 128
	}
	fresh := some(abi.Float32, len(slots), 2, 16)
	list := []example{use(abi.StorePages{Layer: 1}, pages, pages, fresh, fresh, exactly(slots...))}

	// The rows are a token that is decoded, a row at rest, a later slice of a prompt, and a first.
	q, table := some(abi.Float32, 25*n, 4, 16), some(abi.Int64, 4*n, 10).from(0, 3)
	offsets, lengths := rowOffsets(slices.Repeat([]int{1, 0, 19, 5}, n)...), exactly(slices.Repeat([]int64{300, -1, 70, 5}, n)...)
	for layer, p := range []abi.PackedAttention{{}, {Causal: true}, {Causal: true, Window: 40}, {Window: 3, Biased: true}} {
		p.Scale = 0.25
		e := use(abi.PagedAttention{PackedAttention: p, Layer: layer % 2}, q, q, pages, table, offsets, lengths)
		if p.Biased {
			e.inputs = append(e.inputs, some(abi.Float32, 4, 5))
		}
		list = append(list, e)
	}
	return list
}

func rotations(dtype abi.DType, n int) []example {
	x, whole, part := some(dtype, 5*n, 3, 16), some(dtype, 5*n, 8), some(dtype, 5*n, 3)
	return []example{
		use(abi.Rotate{}, x, x, whole, whole), use(abi.Rotate{}, x, x, part, part),
		use(abi.Rotate{Interleaved: true}, x, x, part, part),
	}
}

// badPages has slots and pages that do not exist, and rows with too few keys and too many.
func badPages() []example {
	pages, heads := somePages(abi.Float32, 2), some(abi.Float32, 2, 2, 16)
	store := func(slot int64) example { return use(abi.StorePages{}, pages, pages, heads, heads, exactly(0, slot)) }
	attend := func(page float64, length int64) example {
		p := abi.PagedAttention{PackedAttention: abi.PackedAttention{Scale: 1, Causal: true}}
		return use(p, heads, heads, pages, some(abi.Int64, 1, 1).from(page, page), rowOffsets(2), exactly(length))
	}
	return []example{store(-1), store(64), attend(-1, 2), attend(2, 2), attend(0, 1), attend(0, 33)}
}
