package kernels

import (
	"math"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// This file takes a block of paged attention through a chunk of keys. The block has a row for
// each token and head, with a token's heads together.

// Where a block keeps things in scratch.left, after its scores.
const (
	queriesAt   = mostSharing * chunkKeys
	totalAt     = queriesAt + mostSharing*mostPagedDepth
	chunkSumsAt = totalAt + mostSharing*(mostPagedDepth+2)
)

// sums is attention over some keys, short of the last division. For each query, a key's weight
// is exp(score − shift), and values is the weighted sum of the values.
type sums struct {
	shifts, weights []float32
	values          simd.Grid
}

// sumsSize is in whole cache lines, so that tasks share none.
func sumsSize(rows, depth int) int { return roundUp(rows*(depth+2), simd.CacheLine/simd.Float) }

func (a *pagedAttention) sumsIn(memory []float32, t *pagedTask) sums {
	rows, depth := t.tokens.count*a.sharing, a.pages.depth
	return sums{memory[rows*depth:][:rows], memory[rows*(depth+1):][:rows], simd.Dense(memory, depth)}
}

func (a *pagedAttention) emptyTotal(s *scratch, t *pagedTask) sums {
	total := a.sumsIn(s.left[totalAt:], t)
	clear(s.left[totalAt:][:len(total.shifts)*(a.pages.depth+2)])
	fill(total.shifts, -math.MaxFloat32)
	return total
}

func (a *pagedAttention) scaledQueries(s *scratch, t *pagedTask) simd.Grid {
	q, depth := simd.Dense(s.left[queriesAt:], a.pages.depth), a.pages.depth
	for i := range t.tokens.count {
		simd.Move[float32](q.From(i*a.sharing, 0), a.q.headsAt(t.tokens.first+i, t.group*a.sharing), a.sharing, depth)
	}
	a.multiply(q, q, single(&a.scale), 1, t.tokens.count*a.sharing*depth)
	return q
}

// attend stores the sums of a block over some keys of one chunk.
func (a *pagedAttention) attend(s *scratch, t *pagedTask, q simd.Grid, keys span, into sums) {
	l, rows := &a.pages, len(into.shifts)
	firstPage := keys.first / l.tokens
	pages := a.table[t.table+firstPage : t.table+ceilDiv(t.length, l.tokens)] // and those of later chunks
	count := ceilDiv(keys.end(), l.tokens) - firstPage
	scores, firstKey := simd.Dense(s.left[:], chunkKeys), firstPage*l.tokens

	// matrix numbers the chunk's keys, then its values, and then the keys of the next chunk.
	matrix := func(i int) unsafe.Pointer {
		switch {
		case i < count:
			return l.at(pages[i], t.group, keyMatrix)
		case i < 2*count || i-count >= len(pages):
			return l.at(pages[min(i-count, count-1)], t.group, valueMatrix)
		}
		return l.at(pages[i-count], t.group, keyMatrix)
	}
	pointAt(s.table[:rows], q)
	for i := range count {
		s.tile.Ahead = uintptr(matrix(i + 1))
		a.multiplyPage(s, scores.From(0, i*l.tokens), matrix(i), rows, l.depth, l.tokens, false)
	}
	a.weigh(t, scores.From(0, keys.first-firstKey), keys, into)
	for i := range count {
		used := keys.within(span{firstKey + i*l.tokens, l.tokens})
		pointAt(s.table[:rows], scores.From(0, used.first-firstKey))
		s.tile.Ahead = uintptr(matrix(count + i + 1))
		a.multiplyPage(s, into.values, unsafe.Add(matrix(count+i), used.first%l.tokens*l.depth*l.element), rows, used.count, l.depth, i > 0)
	}
}

// multiplyPage stores in c, or adds to it, the rows in the table times a matrix of a page.
// Meanwhile it fetches as many bytes ahead.
func (a *pagedAttention) multiplyPage(s *scratch, c simd.Grid, matrix unsafe.Pointer, rows, depth, cols int, adds bool) {
	b, step := simd.Grid{Data: matrix, Row: cols * a.pages.element, Col: a.pages.element}, a.tier.Panel
	direct := a.tier.HasPageTiles(rows) && cols%simd.PageTileCols == 0
	if direct {
		step = simd.PageTileCols
	} else if b.Col != simd.Float {
		a.tier.Halves(abi.Float16).Widen(s.right[:depth*cols], unsafe.Slice((*uint16)(matrix), depth*cols))
		b = simd.Dense(s.right[:], cols)
	}
	for col := 0; col < cols; col += step {
		s.aim(1, depth, rows)
		s.tile.B, s.tile.C, s.tile.Cols = b.From(0, col), c.From(0, col), min(step, cols-col)
		if adds {
			s.tile.Start = s.tile.C
		}
		if direct {
			a.tier.MultiplyPage(&s.tile, rows)
		} else {
			a.tier.Multiply(&s.tile, rows, depth*s.tile.Cols*a.pages.element)
		}
	}
}

// weigh turns the scores of some keys into weights. Each token takes only the keys that it sees,
// since the order in which a routine adds depends on where a row starts and ends.
func (a *pagedAttention) weigh(t *pagedTask, scores simd.Grid, keys span, into sums) {
	fill(into.shifts, -math.MaxFloat32) // so that scores of −∞ give zeros, and not NaN
	clear(into.weights)
	for i := range t.tokens.count {
		row, seen := i*a.sharing, a.visible(t.position+i, 1, t.length).within(keys)
		if seen.count <= 0 {
			seen = span{keys.first, 0}
		}
		x := scores.From(row, seen.first-keys.first)
		for head := range a.sharing {
			all := scores.Floats(row+head, keys.count)
			clear(all[:seen.first-keys.first])
			clear(all[seen.end()-keys.first:])
			if a.bias.Data != nil {
				a.addBias(x.Floats(head, seen.count), t.group*a.sharing+head, seen.first-t.position-i)
			}
		}
		if seen.count > 0 {
			a.greatest(&into.shifts[row], x, a.sharing, seen.count)
			a.tier.ExpSum(x, x, &into.shifts[row], &into.weights[row], a.sharing, seen.count)
		}
	}
}

func (d *distances) addBias(scores []float32, head, firstDistance int) {
	for j := range scores {
		scores[j] += d.biasAt(head, firstDistance+j)
	}
}

// merge brings a total and the sums of the next chunk to one shift, and adds them.
func (a *pagedAttention) merge(s *scratch, total, part sums) {
	rows, depth := len(total.shifts), a.pages.depth
	factors := s.pieces[0][:2*rows]
	old, fresh := factors[:rows], factors[rows:]
	for i, shift := range total.shifts {
		total.shifts[i] = max(shift, part.shifts[i])
		old[i], fresh[i] = shift-total.shifts[i], part.shifts[i]-total.shifts[i]
	}
	a.exp(simd.Dense(factors, 0), simd.Dense(factors, 0), 1, len(factors))
	for i, weight := range total.weights {
		total.weights[i] = weight*old[i] + part.weights[i]*fresh[i]
	}
	a.multiply(total.values, total.values, perRow(old), rows, depth)
	a.multiply(part.values, part.values, perRow(fresh), rows, depth)
	a.add(total.values, total.values, part.values, 1, rows*depth)
}

// finish divides each query's sum by its weight.
func (a *pagedAttention) finish(t *pagedTask, total sums) {
	for i, weight := range total.weights {
		total.weights[i] = 1 / weight
	}
	for i := range t.tokens.count {
		row, heads := i*a.sharing, a.out.headsAt(t.tokens.first+i, t.group*a.sharing)
		a.multiply(heads, total.values.From(row, 0), perRow(total.weights[row:]), a.sharing, a.pages.depth)
	}
}
