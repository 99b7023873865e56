//go:build linux || windows

package tensor_test

import (
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// checkLeaks returns a function that fails the test if the process then has more.
func checkLeaks(t *testing.T) func() {
	must(tensor.Zeros(tensor.Uint8)).Release() // the pool keeps its first slab
	storage.Collect()
	before := holdingsNow()
	return func() {
		for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(time.Millisecond) {
			now := holdingsNow()
			if now.within(before) {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("the process had %+v, and has %+v", before, now)
			}
		}
	}
}

func TestManySmallTensorsShareASegment(t *testing.T) {
	check := checkLeaks(t)
	tensors := make([]*tensor.Tensor, 100_000)
	for i := range tensors {
		tensors[i] = must(tensor.From([]int64{int64(i)}))
	}
	check()
	for i, x := range tensors {
		want(t, x, int64(i))
		x.Release()
	}
}
