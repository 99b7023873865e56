package reference

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	fitsPages := func(dtype abi.DType) bool { return dtype == abi.Float32 || dtype == abi.Float16 }
	define(storePages, func(abi.StorePages) signature {
		return signature{inputs: []abi.DType{shared, abi.Float32, abi.Float32, abi.Int64}, output: shared, accepts: fitsPages}
	})
	define(pagedAttention, func(p abi.PagedAttention) signature {
		inputs := []abi.DType{abi.Float32, shared, abi.Int64, abi.Int64, abi.Int64}
		if p.Biased {
			inputs = append(inputs, abi.Float32)
		}
		return signature{inputs: inputs, output: abi.Float32, accepts: fitsPages}
	})
}

// placesOf returns where one head's key in a slot lies in the buffer of the pages, and then its value.
func placesOf(pages abi.View, layer, group, slot int) []int {
	s, tokens, depth := pages.Strides, pages.Dims[4], pages.Dims[5]
	head, token := pages.Offset+slot/tokens*s[0]+layer*s[1]+group*s[2], slot%tokens
	places := make([]int, 2*depth)
	for d := range depth {
		transposed := d*tokens + token
		places[d], places[depth+d] = head+transposed/depth*s[4]+transposed%depth*s[5], head+s[3]+token*s[4]+d*s[5]
	}
	return places
}

func checkLayer(pages abi.View, layer int) error {
	if layer < 0 || layer >= pages.Dims[1] {
		return fmt.Errorf("the pages have %d layers, and no layer %d", pages.Dims[1], layer)
	}
	return nil
}

func storePages(p abi.StorePages, call *abi.Call) error {
	pages, slots := call.Outputs[0], loadAll[int64](call.Inputs[3])
	if err := checkLayer(pages, p.Layer); err != nil {
		return err
	}
	groups, depth, count := pages.Dims[2], pages.Dims[5], pages.Dims[0]*pages.Dims[4]
	both, codes := make([]float64, 2*depth), make([]uint64, 2*depth)
	for token, slot := range slots {
		if slot < 0 || slot >= int64(count) {
			return abi.DataError(fmt.Sprintf("slot %d is out of range for pages of %d slots", slot, count))
		}
		for group := range groups {
			loadInto(both[:depth], call.Inputs[1], (token*groups+group)*depth)
			loadInto(both[depth:], call.Inputs[2], (token*groups+group)*depth)
			encode(pages.DType, both, codes)
			writeAt(pages, placesOf(pages, p.Layer, group, int(slot)), codes)
		}
	}
	return nil
}

func pagedAttention(p abi.PagedAttention, call *abi.Call) error {
	q, pages, table := call.Inputs[0], call.Inputs[1], call.Inputs[2]
	if err := checkLayer(pages, p.Layer); err != nil {
		return err
	}
	offsets, err := rowOffsets(call.Inputs[3], q.Dims[0])
	if err != nil {
		return err
	}
	a := newRowAttention(p.PackedAttention, call, pages.Dims[2])
	both, codes := make([]float64, 2*a.depth), make([]uint64, 2*a.depth)
	for row, length := range loadAll[int64](call.Inputs[4]) {
		queries := offsets[row+1] - offsets[row]
		if queries == 0 {
			continue
		}
		slots, err := visibleSlots(p, pages, load[int64](table, row*table.Dims[1], table.Dims[1]), queries, int(length))
		if err != nil {
			return abi.DataError(fmt.Sprintf("row %d %v", row, err))
		}
		var keys, values []float64
		for _, slot := range slots {
			for group := range a.groups {
				readAt(pages, placesOf(pages, p.Layer, group, slot), codes)
				decode(pages.DType, codes, both)
				keys, values = append(keys, both[:a.depth]...), append(values, both[a.depth:]...)
			}
		}
		a.attend(offsets[row], queries, len(slots), keys, values)
	}
	return nil
}

// visibleSlots returns where the keys lie that some query of a row sees.
func visibleSlots(p abi.PagedAttention, pages abi.View, table []int64, queries, length int) (slots []int, err error) {
	tokens, least := pages.Dims[4], 1
	if p.Causal || p.Window > 0 {
		least = queries
	}
	if length < least || length > len(table)*tokens {
		return nil, fmt.Errorf("has the length %d, and needs one from %d to %d", length, least, len(table)*tokens)
	}
	first, _ := visibleKeys(p.PackedAttention, length-queries, length)
	outside := func(page int64) bool { return page < 0 || page >= int64(pages.Dims[0]) }
	if used := table[first/tokens : (length-1)/tokens+1]; slices.ContainsFunc(used, outside) {
		return nil, fmt.Errorf("reads page %d of %d", used[slices.IndexFunc(used, outside)], pages.Dims[0])
	}
	for key := first; key < length; key++ {
		slots = append(slots, int(table[key/tokens])*tokens+key%tokens)
	}
	return slots, nil
}
