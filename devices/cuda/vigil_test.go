package cuda

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestVigilVouchesForAWaitUntilItsPatienceEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var v vigil
		var count atomic.Int64
		advance := func() { count.Add(1) }
		advancesAfter := func(wait time.Duration) bool {
			time.Sleep(wait)
			before := count.Load()
			time.Sleep(time.Second)
			return count.Load() > before
		}
		v.begin(advance)
		if !advancesAfter(patience/2) || advancesAfter(patience) {
			t.Error("a wait should advance at first, and stop once the GPU has been silent for too long")
		}
		v.begin(advance)
		if !advancesAfter(0) {
			t.Error("a new wait does not advance")
		}
		v.end()
		if advancesAfter(0) {
			t.Error("it advances after its end")
		}
	})
}
