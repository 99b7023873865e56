package kernels

import (
	"math"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// packedAttention is PackedAttention. How a row is cut into blocks changes its rounding,
// so that follows from the row alone. The batch decides only which heads share a task.
type packedAttention struct {
	blockAttention
	q, k, v, out tokenHeads
	distances
	sharing int // the heads that read the same keys
	tasks   []queryBlock
}

// distances is what depends on how far a key lies from a query.
type distances struct {
	// A query sees this many keys behind it, and ahead of it.
	behind, ahead int
	// bias has a row for each head, of the distances from −radius to radius.
	bias   simd.Grid
	radius int
}

// distancesOf takes a call whose first input is the queries, and whose last is any bias.
func distancesOf(p abi.PackedAttention, call *abi.Call) (d distances, ok bool) {
	d.behind = math.MaxInt / 2
	if p.Window > 0 {
		d.behind = min(p.Window, d.behind)
	}
	if !p.Causal {
		d.ahead = d.behind
	}
	if !p.Biased {
		return d, true
	}
	bias := &call.Inputs[len(call.Inputs)-1]
	d.bias, d.radius = gridOf(bias), bias.Dims[1]/2
	return d, bias.Dims[0] == call.Inputs[0].Dims[1] && bias.Dims[1]%2 == 1
}

func (d *distances) biasAt(head, distance int) float32 {
	return *simd.At[float32](d.bias, head, min(max(distance, -d.radius), d.radius)+d.radius)
}

// queryBlock is some queries of one row, in some heads. Queries count from the row's start.
type queryBlock struct{ row, queries, heads span }

// tokenHeads is a tensor [tokens, heads, columns].
type tokenHeads struct {
	simd.Grid     // the first head
	step      int // the bytes from one head to the next
}

func tokenHeadsOf(v *abi.View) tokenHeads {
	x := tokenHeads{simd.Grid{Data: origin(v), Row: v.Strides[0] * simd.Float, Col: v.Strides[2] * simd.Float}, v.Strides[1] * simd.Float}
	if v.Dims[2] == 1 {
		x.Col = simd.Float
	}
	return x
}

func (x *tokenHeads) at(token, head int) simd.Grid {
	return simd.Grid{Data: unsafe.Add(x.Data, token*x.Row+head*x.step), Row: x.Row, Col: x.Col}
}

// headsAt returns a grid whose rows are a token's heads, from the given one on.
func (x *tokenHeads) headsAt(token, head int) simd.Grid {
	g := x.at(token, head)
	g.Row = x.step
	return g
}

func attendPacked(p abi.PackedAttention) kernel {
	return func(r *Runner, call *abi.Call) error {
		q, k, v, out := &call.Inputs[0], &call.Inputs[1], &call.Inputs[2], &call.Outputs[0]
		tokens, heads, depth, groups, width := q.Dims[0], q.Dims[1], q.Dims[2], v.Dims[1], v.Dims[2]
		distances, ok := distancesOf(p, call)
		if !ok || k.Len() == 0 || heads%groups != 0 || max(depth, width) > maxDepth || !out.IsDense() || v.Dims[0] != tokens ||
			!hasDims([]int{tokens, groups, depth}, *k) || !hasDims([]int{tokens, heads, width}, *out) ||
			!r.readRowOffsets(&call.Inputs[3], tokens) {
			return errUnsuited
		}
		a := &r.packedAttention
		*a = packedAttention{
			blockAttention: r.newBlockAttention(p.Scale, depth, width),
			q:              tokenHeadsOf(q), k: tokenHeadsOf(k), v: tokenHeadsOf(v), out: tokenHeadsOf(out),
			distances: distances, sharing: heads / groups, tasks: a.tasks[:0],
		}
		a.cut(r.rowOffsets, heads)
		return r.team.For(len(a.tasks), a)
	}
}

// cut makes the tasks. Short rows put several heads in one.
func (a *packedAttention) cut(offsets []int, heads int) {
	total := 0
	for i, end := range offsets[1:] {
		total += heads * a.cost(end-offsets[i], end-offsets[i])
	}
	grain := a.grain(total, leastProduct, mostProduct)
	for i, end := range offsets[1:] {
		row := span{offsets[i], end - offsets[i]}
		if row.count == 0 {
			continue
		}
		queries := evenly(row.count, a.mostQueries(row.count))
		together := evenly(heads, max(1, grain/a.cost(queries, row.count)))
		for head := 0; head < heads; head += together {
			for query := 0; query < row.count; query += queries {
				a.tasks = append(a.tasks, queryBlock{row, span{query, min(queries, row.count-query)}, span{head, min(together, heads-head)}})
			}
		}
	}
}

// cost is about the multiply-adds of some queries of one head, in a row of the given length.
func (a *packedAttention) cost(queries, length int) int {
	return queries * roundUp(min(length, a.behind+1+a.ahead), a.tier.Lanes) * (a.depth + a.width)
}

// mostQueries bounds a block. Each packs its keys, which favours tall blocks, but scores
// every key that any of its queries sees, which favours low ones where keys are hidden.
func (a *packedAttention) mostQueries(length int) int {
	if min(a.behind, a.ahead) >= length {
		return blockQueries
	}
	return min(max(min(length, a.behind+1+a.ahead)/4, blockQueries/4), blockQueries)
}

func (a *packedAttention) Do(task int, worker *workers.Worker) {
	b, s := &a.tasks[task], a.scratch(worker)
	for head := b.heads.first; head < b.heads.first+b.heads.count; head++ {
		a.attend(s, b, head)
	}
}

func (a *packedAttention) attend(s *scratch, b *queryBlock, head int) {
	query, rows, group := b.queries.first, b.queries.count, head/a.sharing
	first, end := max(0, query-a.behind), min(b.row.count, query+rows+a.ahead)
	out := a.out.at(b.row.first+query, head)
	q, t := a.begin(s, a.q.at(b.row.first+query, head), rows)
	// The head before has left its keys and values packed, if they were these and one block.
	ready := head > b.heads.first && head%a.sharing != 0 && end-first <= a.keyRows
	for key := first; key < end; key += a.keyRows {
		keys := min(a.keyRows, end-key)
		scores := simd.Dense(s.left[:], roundUp(keys, a.tier.Lanes))
		a.score(s, scores, q, a.k.at(b.row.first+key, group), a.mask(s, head, key-query, rows, keys), rows, keys, ready)
		a.weigh(t, scores, out, keys, key == first)
		a.mix(s, out, scores, a.v.at(b.row.first+key, group), rows, keys, rows, key == first, ready)
	}
	a.finish(t, out, false)
}

// mask returns what to add to a block of scores whose first key lies at some distance from
// its first query, or a grid with no data for nothing. That depends only on distances, so
// the rows are views of one list, each starting an element before the last.
func (a *packedAttention) mask(s *scratch, head, distance, rows, keys int) simd.Grid {
	least, greatest := distance-(rows-1), distance+keys-1
	if a.bias.Data == nil && -a.behind <= least && greatest <= a.ahead {
		return simd.Grid{}
	}
	byDistance := s.pieces[1][:rows+keys-1]
	for i := range byDistance {
		switch d := least + i; {
		case d < -a.behind || d > a.ahead:
			byDistance[i] = float32(math.Inf(-1))
		case a.bias.Data != nil:
			byDistance[i] = a.biasAt(head, d)
		default:
			byDistance[i] = 0
		}
	}
	return simd.Dense(byDistance[rows-1:], -1)
}
