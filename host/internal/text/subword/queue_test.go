package subword

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// A merge may make one of any rank, also of a rank whose turn has passed.
func TestQueueGivesTheLeast(t *testing.T) {
	const ranks = 20
	chance := rand.New(rand.NewPCG(1, 2))
	var q queue
	for symbols := range 100 {
		var want []key
		push := func() {
			rank, position := chance.Int32N(ranks), chance.IntN(symbols)
			q.push(rank, position)
			want = append(want, key(rank)<<positionBits|key(position))
		}
		q.reset(symbols, ranks)
		for range symbols {
			push()
		}
		for len(want) > 0 {
			slices.Sort(want)
			if got, ok := q.pop(); !ok || got != want[0] {
				t.Fatalf("with %d symbols, got %x, want %x", symbols, got, want[0])
			}
			want = want[1:]
			if chance.IntN(2) == 0 {
				push()
			}
		}
		if got, ok := q.pop(); ok {
			t.Fatalf("with %d symbols, %x is left", symbols, got)
		}
	}
}
