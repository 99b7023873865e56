package lists

import (
	"slices"
	"testing"
)

func TestConvertKeepsTheOrderAndIsNeverNil(t *testing.T) {
	if got := Convert[int64]([]int{3, -1}); !slices.Equal(got, []int64{3, -1}) {
		t.Errorf("got %v, want [3 -1]", got)
	}
	if Convert[int]([]int64(nil)) == nil {
		t.Error("no numbers gave nil")
	}
}
