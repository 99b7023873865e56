package placement

import (
	"cmp"
	"context"
	"slices"
)

// DefaultEffort lets a search run for a few milliseconds.
const DefaultEffort = 3_000_000

// Search returns an order that places the given sizes well. It stops when it
// reaches the lower bound, has taken about effort steps of a few nanoseconds, or
// ctx ends. Unless ctx ends, the same arguments give the same order.
//
// It packs the arena from the bottom up, again and again, under a ceiling a
// little below the best peak so far. Where several buffers could go next, the
// most urgent does. An attempt is given up as soon as some moment has more left
// to place than there is room for, and what is left there grows more urgent.
func (p *Problem) Search(ctx context.Context, sizes []int, effort int) Order {
	loads := p.loads(sizes)
	bound := slices.Max(loads)
	best := p.bestOfFew(p.inLayers(), sizes, bound)
	s := newPacker(p, sizes, loads, effort)
	for best.peak > bound && s.effort > 0 && ctx.Err() == nil {
		if !s.pack(ctx, bound+(best.peak-bound)/8*7) {
			continue
		}
		// Replaying puts no buffer higher than the packing did, and may fill its gaps.
		if next := p.firstFit(slices.Clone(s.packed), sizes); next.peak < best.peak {
			best = next
		} else {
			break // the peak is one buffer that is never live
		}
	}
	return best.order
}

// inLayers stacks the buffers as if all had one size, and lists them layer by
// layer. On a chain, that order reaches the lower bound whatever the sizes are.
func (p *Problem) inLayers() Order {
	order := slices.Clone(p.byStart)
	layers := p.firstFit(order, slices.Repeat([]int{1}, len(order))).offsets
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(layers[a], layers[b]) })
	return order
}
