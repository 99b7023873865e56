package storage

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestExtentsMatchABitmap(t *testing.T) {
	const size = 64
	r := rand.New(rand.NewPCG(1, 2))
	var set extents
	var bitmap [size]bool
	for range 20_000 {
		start := r.IntN(size)
		x := extent{start, start + 1 + r.IntN(size-start)}
		want, adding := 0, r.IntN(2) == 0
		for i := x.start; i < x.end; i++ {
			if bitmap[i] {
				want++
			}
			bitmap[i] = adding
		}
		if got := set.remove(x); got != want {
			t.Fatalf("removed %d bytes, want %d", got, want)
		}
		if adding {
			set.add(x)
		}
		var runs extents
		for i, in := range bitmap {
			if last := len(runs) - 1; in && last >= 0 && runs[last].end == i {
				runs[last].end++
			} else if in {
				runs = append(runs, extent{i, i + 1})
			}
		}
		if !slices.Equal(set, runs) {
			t.Fatalf("got %v, want %v", set, runs)
		}
	}
}
