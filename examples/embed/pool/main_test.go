//go:build !wasip1

package main

import (
	"slices"
	"testing"

	op "github.com/tenon-runtime/tenon/ops/sdk/go"
)

func TestMeanPool(t *testing.T) {
	for normalize, want := range map[bool][]float32{false: {3, 4, 0, 0}, true: {0.6, 0.8, 0, 0}} {
		c := op.NewCall(nil)
		op.Give(c, "hidden", []float32{2, 3, 4, 5, 9, 9, 1, 1, 1, 1, 1, 1}, 2, 3, 2)
		op.Give(c, "attention_mask", []int64{1, 1, 0, 0, 0, 0}, 2, 3)
		op.Give(c, "normalize", []bool{normalize})
		if err := meanPool(c); err != nil {
			t.Fatal(err)
		}
		if got, shape := op.Result[float32](c, "embedding"); !slices.Equal(got, want) || !slices.Equal(shape, []int{2, 2}) {
			t.Errorf("with normalize %v, got %v of shape %v, want %v", normalize, got, shape, want)
		}
	}
}
