package host_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/wire"
)

// BenchmarkSetVariable changes 16 rows of a table of 256 MiB, alone and beside clients
// that look rows up in it without a pause.
func BenchmarkSetVariable(b *testing.B) {
	const height, width = 1 << 18, 256
	_, m := loadTable(b, filledWith(1, height, width), host.Limits{})
	ids := make([]int64, 16)
	for i := range ids {
		ids[i] = int64(i * 7919)
	}
	rows := wire.SparseRows{IDs: ids, Values: filledWith(2, len(ids), width), Height: height}
	held := must(m.Variable(b.Context(), "table"))
	start := time.Now()
	must(0, m.SetVariable(b.Context(), "table", rows))
	b.Log("the first update of a table in use, which makes the spare, took", time.Since(start))
	held.Release()
	for _, load := range []int{0, 4} {
		b.Run(fmt.Sprint(load, " clients"), func(b *testing.B) {
			ctx, stop := context.WithCancel(b.Context())
			var clients sync.WaitGroup
			defer clients.Wait()
			defer stop()
			for range load {
				clients.Go(func() {
					for in := rowIDs(ids...); ctx.Err() == nil; {
						must(m.Run(b.Context(), in)).Release()
					}
				})
			}
			for b.Loop() {
				must(0, m.SetVariable(ctx, "table", rows))
			}
		})
	}
}
