package tensor_test

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// holdings is what a process has. Segments and sockets have no names, so once no
// process has them, nothing of them is left.
type holdings struct{ descriptors, mappings, goroutines int }

func holdingsNow() holdings {
	mappings := strings.Count(string(must(os.ReadFile("/proc/self/maps"))), "memfd:tenon")
	return holdings{len(must(os.ReadDir("/proc/self/fd"))), mappings, runtime.NumGoroutine()}
}

// checkLeaks returns a function that fails the test if the process then has more.
func checkLeaks(t *testing.T) func() {
	must(tensor.Zeros(tensor.Uint8)).Release() // the pool keeps its first slab
	storage.Collect()
	before := holdingsNow()
	return func() {
		for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(time.Millisecond) {
			now := holdingsNow()
			if now.descriptors <= before.descriptors && now.mappings <= before.mappings && now.goroutines <= before.goroutines {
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
