package reference

import (
	"cmp"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	define(byFamily(argSort[float64], argSort[int64], argSort[uint64]), func(abi.ArgSort) signature {
		return signature{inputs: alike(1), output: abi.Int64}
	})
}

func argSort[T number](p abi.ArgSort, call *abi.Call) error {
	x, out := call.Inputs[0], call.Outputs[0]
	last := len(x.Dims) - 1
	size, k := x.Dims[last], out.Dims[last]
	// Short rows are taken many at a time.
	rows := make([]T, size*max(blockSize/size, 1))
	var kept, orders []int64
	for start := 0; start < x.Len(); start += len(rows) {
		rows, orders = rows[:min(len(rows), x.Len()-start)], orders[:0]
		loadInto(rows, x, start)
		for row := range slices.Chunk(rows, size) {
			kept = firstInOrder(kept[:0], row, k, p.Descending)
			orders = append(orders, kept...)
		}
		store(out, start/size*k, orders)
	}
	return nil
}

// firstInOrder appends to kept, which is empty, the indices of the first k elements
// in sorted order. It holds at most 2k at a time, and so takes O(n log k) steps.
func firstInOrder[T number](kept []int64, row []T, k int, descending bool) []int64 {
	if k == 1 {
		best := 0
		for i, v := range row {
			if precedes(v, row[best], descending) {
				best = i
			}
		}
		return append(kept, int64(best))
	}
	order := func(i, j int64) int {
		switch {
		case precedes(row[i], row[j], descending):
			return -1
		case precedes(row[j], row[i], descending):
			return 1
		}
		return cmp.Compare(i, j)
	}
	full := false
	for i, v := range row {
		if full && !precedes(v, row[kept[k-1]], descending) {
			continue
		}
		if kept = append(kept, int64(i)); len(kept) == 2*k {
			slices.SortFunc(kept, order)
			kept, full = kept[:k], true
		}
	}
	slices.SortFunc(kept, order)
	return kept[:k]
}

func precedes[T number](a, b T, descending bool) bool {
	if descending {
		a, b = b, a
	}
	return a < b || !equal(b, b) && equal(a, a)
}
