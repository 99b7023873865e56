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
		heads := a.q.at(t.tokens.first+i, t.group*a.sharing)
		heads.Row = a.q.step
		simd.Move[float32](q.From(i*a.sharing, 0), heads, a.sharing, depth)
	}
	a.multiply(q, q, single(&a.scale), 1, t.tokens.count*a.sharing*depth)
	return q
}

// attend stores the sums of a block over some keys of one chunk.
func (a *pagedAttention) attend(s *scratch, t *pagedTask, q simd.Grid, keys span, into sums) {
	l, rows := &a.pages, len(into.shifts)
	firstPage := keys.first / l.tokens
	pages := a.table[t.table+firstPage : t.table+ceilDiv(keys.end(), l.tokens)]
	scores, firstKey := simd.Dense(s.left[:], chunkKeys), firstPage*l.tokens

	pointAt(s.table[:rows], q)
	for i, page := range pages {
		next := l.at(pages[0], t.group, valueMatrix)
		if i+1 < len(pages) {
			next = l.at(pages[i+1], t.group, keyMatrix)
		}
		k := a.widened(s, l.at(page, t.group, keyMatrix), l.depth, l.tokens)
		a.multiplyPage(s, scores.From(0, i*l.tokens), k, rows, l.depth, l.tokens, false, next)
	}

	a.weigh(t, scores.From(0, keys.first-firstKey), keys, into)

	for i, page := range pages {
		next := l.at(pages[min(i+1, len(pages)-1)], t.group, valueMatrix)
		used := keys.within(span{firstKey + i*l.tokens, l.tokens})
		v := a.widened(s, unsafe.Add(l.at(page, t.group, valueMatrix), used.first%l.tokens*l.depth*l.element), used.count, l.depth)
		pointAt(s.table[:rows], scores.From(0, used.first-firstKey))
		a.multiplyPage(s, into.values, v, rows, used.count, l.depth, i > 0, next)
	}
}

// widened returns a matrix of a page as float32.
func (a *pagedAttention) widened(s *scratch, matrix unsafe.Pointer, rows, cols int) simd.Grid {
	if a.pages.element == simd.Float {
		return simd.Grid{Data: matrix, Row: cols * simd.Float, Col: simd.Float}
	}
	a.tier.Halves(abi.Float16).Widen(s.right[:rows*cols], unsafe.Slice((*uint16)(matrix), rows*cols))
	return simd.Dense(s.right[:], cols)
}

// multiplyPage stores in c, or adds to it, the rows in the table times b. Meanwhile it fetches
// the matrix that comes next.
func (a *pagedAttention) multiplyPage(s *scratch, c, b simd.Grid, rows, depth, cols int, adds bool, next unsafe.Pointer) {
	panels := ceilDiv(cols, a.tier.Panel)
	s.tile.Ahead = uintptr(next)
	for col := 0; col < cols; col += a.tier.Panel {
		s.aim(1, depth, rows)
		s.tile.B, s.tile.C, s.tile.Cols = b.From(0, col), c.From(0, col), min(a.tier.Panel, cols-col)
		if adds {
			s.tile.Start = s.tile.C
		}
		a.tier.Multiply(&s.tile, rows, a.pages.matrix/panels)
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
		row, heads := i*a.sharing, a.out.at(t.tokens.first+i, t.group*a.sharing)
		heads.Row = a.out.step
		a.multiply(heads, total.values.From(row, 0), perRow(total.weights[row:]), a.sharing, a.pages.depth)
	}
}
