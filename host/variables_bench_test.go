package host_test

import (
	"context"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/wire"
)

// BenchmarkSetVariable changes a table of 256 MiB, alone and beside four clients that
// look rows up in it without a pause.
func BenchmarkSetVariable(b *testing.B) {
	const height, width = 1 << 18, 256
	table := filledWith(1, height, width)
	_, m := loadTable(b, table, host.Limits{})
	ids := make([]int64, 16)
	for i := range ids {
		ids[i] = int64(i * 7919)
	}
	rows := wire.SparseRows{IDs: ids, Values: filledWith(2, len(ids), width), Height: height}
	for _, c := range []struct {
		name    string
		value   wire.Value
		clients int
	}{{"16 rows", rows, 0}, {"16 rows under load", rows, 4}, {"whole under load", wire.Dense{Values: table}, 4}} {
		b.Run(c.name, func(b *testing.B) {
			ctx, stop := context.WithCancel(b.Context())
			var clients sync.WaitGroup
			defer clients.Wait()
			defer stop()
			for range c.clients {
				clients.Go(func() {
					for in := rowIDs(ids...); ctx.Err() == nil; {
						must(m.Run(b.Context(), in)).Release()
					}
				})
			}
			for b.Loop() {
				must(0, m.SetVariable(ctx, "table", c.value))
			}
		})
	}
}
