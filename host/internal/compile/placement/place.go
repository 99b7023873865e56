package placement

import (
	"cmp"
	"math"
	"slices"
)

// Order lists every buffer once, in the order in which they are placed.
type Order []int

// Place returns an offset for each buffer, and the size of the arena that holds
// them. It replays the order that [Problem.Search] found, if that is not nil. If
// the result is above the lower bound, it tries its rules of thumb as well, since
// the sizes may be in other proportions than those that the search saw.
func (p *Problem) Place(order Order, sizes []int) (offsets []int, peak int) {
	best := p.bestOfFew(order, sizes, p.LowerBound(sizes))
	return best.offsets, best.peak
}

// arrangement is where an order puts the buffers.
type arrangement struct {
	order   Order
	offsets []int
	peak    int
}

func (p *Problem) bestOfFew(order Order, sizes []int, bound int) arrangement {
	best := arrangement{peak: math.MaxInt}
	if order != nil {
		best = p.firstFit(order, sizes)
	}
	for _, rule := range []func([]int) Order{p.largestFirst, p.busiestFirst} {
		if best.peak <= bound {
			break
		}
		if next := p.firstFit(rule(sizes), sizes); next.peak < best.peak {
			best = next
		}
	}
	return best
}

// firstFit puts each buffer in turn at the lowest offset that is free throughout
// its life.
func (p *Problem) firstFit(order Order, sizes []int) arrangement {
	type span struct{ bottom, top int }
	offsets, placed, peak := make([]int, len(order)), make([]bool, len(order)), 0
	taken := make([]span, 0, 32)
	for _, b := range order {
		if sizes[b] == 0 {
			continue
		}
		taken = taken[:0]
		for _, other := range p.conflicts[b] {
			if placed[other] {
				taken = append(taken, span{offsets[other], offsets[other] + sizes[other]})
			}
		}
		slices.SortFunc(taken, func(x, y span) int { return cmp.Compare(x.bottom, y.bottom) })
		offset := 0
		for _, s := range taken {
			if offset+sizes[b] <= s.bottom {
				break
			}
			offset = max(offset, s.top)
		}
		offsets[b], placed[b], peak = offset, true, max(peak, offset+sizes[b])
	}
	return arrangement{order, offsets, peak}
}

// largestFirst orders the buffers by size, and then by start.
func (p *Problem) largestFirst(sizes []int) Order {
	order := slices.Clone(p.byStart)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	return order
}

// busiestFirst starts with the buffers of the busiest moments, which have no room
// to spare. Among those, the long-lived go underneath.
func (p *Problem) busiestFirst(sizes []int) Order {
	loads, busiest := p.loads(sizes), make([]int, len(sizes))
	for b, life := range p.lifetimes {
		for _, load := range loads[life.Start:life.End] {
			busiest[b] = max(busiest[b], load)
		}
	}
	order := slices.Clone(p.byStart)
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(busiest[b], busiest[a]), cmp.Compare(p.lifetimes[b].length(), p.lifetimes[a].length()))
	})
	return order
}

func (l Lifetime) length() int { return l.End - l.Start }
