package kernels

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// attention is Attention. A task is a block of one head's queries.
type attention struct {
	blockAttention
	abi.Attention
	q, k, v, mask, out heads
	heads, sharing     int // sharing is the heads that read the same keys
	batches            int
	fetches            bool // whether q, k and v are too large to be in L2
	queries, keys      int
	queryRows          int // in a block
}

// heads is a matrix for each batch and head.
type heads struct {
	// starts has a row for each batch and a column for each head.
	starts   simd.Grid
	row, col int
}

func headsOf(v *abi.View, headAxis, rowAxis int) heads {
	step := func(axis int) int { return v.Strides[axis] * simd.Float }
	h := heads{simd.Grid{Data: origin(v), Row: step(0), Col: step(headAxis)}, step(rowAxis), step(3)}
	if v.Dims[3] == 1 {
		h.col = simd.Float
	}
	return h
}

func (h *heads) at(batch, head, row int) simd.Grid {
	return simd.Grid{Data: h.starts.From(batch, head).Data, Row: h.row, Col: h.col}.From(row, 0)
}

func attend(p abi.Attention) kernel {
	return func(r *Runner, call *abi.Call) error {
		q, k, v, out := &call.Inputs[0], &call.Inputs[1], &call.Inputs[2], &call.Outputs[0]
		batches, queries, count, depth := q.Dims[0], q.Dims[1], q.Dims[2], q.Dims[3]
		keys, groups, width := v.Dims[1], v.Dims[2], v.Dims[3]
		if k.Len() == 0 || count%groups != 0 || max(depth, width) > maxDepth || !out.IsDense() || v.Dims[0] != batches ||
			!hasDims([]int{batches, keys, groups, depth}, *k) || !hasDims([]int{batches, queries, count, width}, *out) ||
			!hasDims([]int{batches, count, queries, keys}, call.Inputs[3:]...) {
			return errUnsuited
		}
		a := &r.attention
		*a = attention{
			blockAttention: r.newBlockAttention(p.Scale, depth, width), Attention: p,
			q: headsOf(q, 2, 1), k: headsOf(k, 2, 1), v: headsOf(v, 2, 1), out: headsOf(out, 2, 1),
			batches: batches, fetches: 3*q.Len()*simd.Float > r.l2,
			heads: count, sharing: count / groups, queries: queries, keys: keys,
		}
		if p.Masked {
			a.mask = headsOf(&call.Inputs[3], 1, 2)
		}
		if queries == 1 {
			a.stackHeads()
		}
		// Each task packs the keys, so however many they are it needs queries enough to repay that.
		cost := keys * (depth + width)
		rows := r.grain(batches*count*queries*cost, leastProduct, max(4*mostProduct, blockQueries/2*cost)) / cost
		a.queryRows = evenly(a.queries, min(max(rows, 2*simd.TileRows), blockQueries))
		return r.team.For(batches*a.heads*ceilDiv(a.queries, a.queryRows), a)
	}
}

// stackHeads treats the lone queries of a group's heads as the rows of one head, so that
// a decoder's step reads its cache once.
func (a *attention) stackHeads() {
	for _, h := range [...]*heads{&a.q, &a.mask, &a.out} {
		h.row, h.starts.Col = h.starts.Col, h.starts.Col*a.sharing
	}
	a.queries, a.heads, a.sharing = a.sharing, a.heads/a.sharing, 1
}

// span is some neighbouring tokens or heads.
type span struct{ first, count int }

func (a *attention) Do(task int, worker *workers.Worker) {
	s, blocks := a.scratch(worker), ceilDiv(a.queries, a.queryRows)
	batch, head, first := task/blocks/a.heads, task/blocks%a.heads, task%blocks*a.queryRows
	rows := min(a.queryRows, a.queries-first)
	if worker.Previous < 0 || worker.Previous/blocks/a.sharing != task/blocks/a.sharing {
		s.packedKeys = span{}
	}

	out := a.out.at(batch, head, first)
	q, t := a.begin(s, a.q.at(batch, head, first), rows)

	end := a.keys
	if a.Masked {
		end = a.visibleEnd(t.shift, a.mask.at(batch, head, first))
	}
	for key, keys := 0, 0; key < end; key += keys {
		keys = min(a.keyRows, end-key)
		ready := s.packedKeys == span{key, keys}
		s.packedKeys = span{key, keys}
		scores := simd.Dense(s.left[:], roundUp(keys, a.tier.Lanes))
		var mask simd.Grid
		if a.Masked {
			mask = a.mask.at(batch, head, first).From(0, key)
		}
		if a.Masked && mask.Col != simd.Float {
			copied := simd.Dense(s.left[blockQueries*blockKeys:], keys)
			a.tier.Copy(copied, mask, rows, keys)
			mask = copied
		}
		a.fetchNext(&a.k, task, key)
		a.score(s, scores, q, a.k.at(batch, head/a.sharing, key), mask, rows, keys, ready)
		a.fetchNext(&a.v, task, key)
		a.weigh(t, scores, out, keys, key == 0)
		a.fetchNext(&a.q, task, key)
		a.mix(s, out, scores, a.v.at(batch, head/a.sharing, key), rows, keys, a.queries, key == 0, ready)
		if key+keys == end && !(slices.Min(t.greatest) > hidden/2) {
			end = a.keys // a query that sees nothing weighs the hidden keys too
		}
	}
	a.finish(t, out, a.ZeroNaN)
}

// fetchNext starts on what the next task will read of q, k or v. A head has a short part
// of each row, in which the processor sees no stream to follow.
func (a *attention) fetchNext(x *heads, task, key int) {
	if !a.fetches || key != 0 || x.col != simd.Float {
		return
	}
	blocks := ceilDiv(a.queries, a.queryRows)
	batch, head, first := (task+1)/blocks/a.heads, (task+1)/blocks%a.heads, (task+1)%blocks*a.queryRows
	switch {
	case batch == a.batches:
	case x == &a.q:
		a.tier.Fetch(x.at(batch, head, first), min(a.queryRows, a.queries-first), a.depth)
	case first == 0 && head%a.sharing == 0:
		a.tier.Fetch(x.at(batch, head/a.sharing, 0), min(a.keyRows, a.keys), min(a.depth, a.width))
	}
}

// hidden is a mask so low that its key weighs nothing beside any that is not hidden.
const hidden = -1e30

// visibleEnd returns where the keys start that a mask hides from all of some queries:
// the future of a causal mask, or the padding of a text. spare has room for each query.
func (a *attention) visibleEnd(spare []float32, mask simd.Grid) int {
	if mask.Row == 0 {
		spare = spare[:1]
	}
	// The last query sees the most under a causal mask, so it is asked alone first.
	hides := func(first, key, keys int) bool {
		greatest := spare[first:]
		fill(greatest, hidden)
		a.greatest(&greatest[0], mask.From(first, key), len(greatest), keys)
		return slices.Max(greatest) == hidden
	}
	end := a.keys
	for mask.Col == simd.Float && end > a.tier.Panel {
		key := (end - 1) / a.tier.Panel * a.tier.Panel
		if !hides(len(spare)-1, key, end-key) || !hides(0, key, end-key) {
			break
		}
		end = key
	}
	return end
}
