package storage

import "slices"

type extent struct{ start, end int }

// extents is a set of byte ranges, in order, with neighbours joined.
type extents []extent

// firstFit returns the lowest aligned offset with room for size bytes. Always taking the
// lowest keeps reusing the pages that both processes have already faulted in.
func (e extents) firstFit(size, alignment int) (int, bool) {
	for _, x := range e {
		if start := RoundUp(x.start, alignment); x.end-start >= size {
			return start, true
		}
	}
	return 0, false
}

// after returns the index of the first range that ends after offset.
func (e extents) after(offset int) int {
	i, _ := slices.BinarySearchFunc(e, offset+1, func(x extent, end int) int { return x.end - end })
	return i
}

// add adds a range that overlaps none in the set.
func (e *extents) add(x extent) {
	from := e.after(x.start)
	to := from
	if from > 0 && (*e)[from-1].end == x.start {
		from--
		x.start = (*e)[from].start
	}
	if to < len(*e) && (*e)[to].start == x.end {
		x.end = (*e)[to].end
		to++
	}
	*e = slices.Replace(*e, from, to, x)
}

// remove takes a range out of the set, and returns how many bytes of it were in it.
func (e *extents) remove(x extent) (removed int) {
	from := e.after(x.start)
	to := from
	var left [2]extent
	rest := left[:0]
	for ; to < len(*e) && (*e)[to].start < x.end; to++ {
		y := (*e)[to]
		removed += min(x.end, y.end) - max(x.start, y.start)
		if y.start < x.start {
			rest = append(rest, extent{y.start, x.start})
		}
		if y.end > x.end {
			rest = append(rest, extent{x.end, y.end})
		}
	}
	*e = slices.Replace(*e, from, to, rest...)
	return removed
}
