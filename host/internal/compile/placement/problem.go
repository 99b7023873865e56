// Package placement gives buffers offsets in an arena, so that no two overlap
// while both are live and the arena is small.
//
// A program's lifetimes are fixed, but its sizes change with every input shape.
// So the work has two parts: [Problem.Search] looks once for a good order of the
// buffers, and [Problem.Place] turns that order into offsets for any sizes.
//
// Every offset is a sum of sizes, so whatever divides the sizes aligns the offsets.
package placement

import (
	"cmp"
	"slices"
)

// Lifetime says that a buffer is live from Start up to, but not including, End.
type Lifetime struct{ Start, End int }

// Problem is a list of buffers with their lifetimes. It is safe for concurrent
// use. Its methods take one size for each buffer, none negative.
type Problem struct {
	// Time is counted in moments: the steps at which a lifetime starts. Whatever is
	// live at any other step was live at the last moment before it.
	moments   int
	lifetimes []Lifetime
	// byStart lists the buffers in the order in which their lifetimes start.
	byStart Order
	// conflicts has, for each buffer, the others that are ever live with it.
	conflicts [][]int32
}

// New prepares to place buffers that have the given lifetimes.
func New(lifetimes []Lifetime) *Problem {
	n := len(lifetimes)
	p := &Problem{lifetimes: make([]Lifetime, n), byStart: make(Order, n), conflicts: make([][]int32, n)}
	starts := make([]int, n)
	for b, life := range lifetimes {
		p.byStart[b], starts[b] = b, life.Start
	}
	slices.Sort(starts)
	starts = slices.Compact(starts)
	p.moments = len(starts)
	for b, life := range lifetimes {
		start, _ := slices.BinarySearch(starts, life.Start)
		end, _ := slices.BinarySearch(starts, life.End)
		p.lifetimes[b] = Lifetime{start, max(start, end)}
	}
	slices.SortStableFunc(p.byStart, func(a, b int) int {
		return cmp.Compare(p.lifetimes[a].Start, p.lifetimes[b].Start)
	})
	p.findConflicts()
	return p
}

func (p *Problem) findConflicts() {
	var live []int32
	for _, b := range p.byStart {
		life := p.lifetimes[b]
		if life.Start == life.End {
			continue
		}
		live = slices.DeleteFunc(live, func(other int32) bool { return p.lifetimes[other].End <= life.Start })
		p.conflicts[b] = slices.Clone(live)
		for _, other := range live {
			p.conflicts[other] = append(p.conflicts[other], int32(b))
		}
		live = append(live, int32(b))
	}
}

// LowerBound returns the largest total size that is live at one step. No arena
// can be smaller.
func (p *Problem) LowerBound(sizes []int) int { return slices.Max(p.loads(sizes)) }

// loads returns the total size that is live at each moment, and a last one of 0.
func (p *Problem) loads(sizes []int) []int {
	loads := make([]int, p.moments+1)
	for b, life := range p.lifetimes {
		loads[life.Start] += sizes[b]
		loads[life.End] -= sizes[b]
	}
	for t := range p.moments {
		loads[t+1] += loads[t]
	}
	return loads
}
