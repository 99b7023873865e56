package cuda

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestKeepaliveReportsProgressUntilTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var k keepalive
		var count atomic.Int64
		advance := func() { count.Add(1) }
		advancesAfter := func(wait time.Duration) bool {
			time.Sleep(wait)
			before := count.Load()
			time.Sleep(time.Second)
			return count.Load() > before
		}
		k.begin(advance)
		if !advancesAfter(waitTimeout/2) || advancesAfter(waitTimeout) {
			t.Error("a wait should advance at first, and stop once the GPU has been silent for too long")
		}
		k.begin(advance)
		if !advancesAfter(0) {
			t.Error("a new wait does not advance")
		}
		k.end()
		if advancesAfter(0) {
			t.Error("it advances after its end")
		}
	})
}
