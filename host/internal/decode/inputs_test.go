package decode

import (
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/run/state"
)

func TestPaddingKeepsToTheSparePage(t *testing.T) {
	n, shapes := &paged{}, map[[2]int]bool{}
	var rows []row
	for live := 1; live <= MaxRows; live++ {
		q := &sequence{tokens: make([]int, live), computed: live - 1, kept: &pages{own: []*page{{index: state.SparePage + live}}}}
		rows = append(rows, row{q, 1})
		inputs := Tensors{}
		if ending := n.describe(n.pad(rows), widthBucket, inputs); ending != live {
			t.Errorf("%d rows of %d end", ending, live)
		}
		ints := func(name string) []int64 { return abi.Elements[int64](inputs[name].Bytes()) }
		slots, dims := ints("slots"), inputs["table"].Dims
		for i, slot := range slots[live:] {
			// Each has a slot of its own, and reads only those that the padding has stored.
			if slot != int64(state.SparePage*state.PageTokens+i) || ints("lengths")[live+i] != int64(i+1) || ints("table")[(live+i)*dims[1]] != state.SparePage {
				t.Errorf("%d rows have the slots %v, the lengths %v and the table %v", live, slots, ints("lengths"), ints("table"))
			}
		}
		if !slices.Contains(rowBuckets, len(slots)) || len(ints("sampled")) != len(slots) {
			t.Errorf("%d rows were padded to %d", live, len(slots))
		}
		shapes[[2]int(dims)] = true
		inputs.Release()
	}
	if len(shapes) != len(rowBuckets) {
		t.Errorf("the table had the shapes %v", shapes)
	}
}
