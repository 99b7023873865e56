package kernels

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// pagedAttention is PagedAttention. This file cuts it into tasks.
//
// A row's keys fall into chunks at fixed positions. A query's sums over each chunk start from
// nothing, and are merged in order. So its bits are the same whether it is decoded or part of a
// prompt, and whether one task takes all its chunks or each has its own.
type pagedAttention struct {
	*Engine
	pages  pageLayer
	q, out tokenHeads
	distances
	scale   float32
	sharing int // the heads that read the same keys

	multiply, add simd.Binary
	greatest      simd.Fold
	exp           simd.Unary

	// table has the pages that the rows read, one row after another.
	table []int
	tasks []pagedTask
	// parts holds the sums of the tasks that have one chunk of a block.
	parts []float32
}

const (
	chunkKeys = 256
	// A block has about pagedQueries queries, counting each head's, and at most mostSharing.
	pagedQueries = 16 * simd.TileRows
	mostSharing  = 128
	// mostPagedDepth lets a block's queries and two sets of sums fit in scratch.
	mostPagedDepth = 512
	// mostSplitQueries bounds the blocks whose chunks are worth a task each.
	mostSplitQueries = 32
)

// pagedTask is a block of queries, some tokens of one row in all the heads of a group, and some keys.
type pagedTask struct {
	tokens, keys span
	group        int
	// position is that of the first token, and length that of the row.
	position, length int
	// table is where the row's first page would be in the table.
	table int
	// part is where the sums go in parts, or -1 if the task has all the keys that its queries see.
	part int
}

func attendPaged(p abi.PagedAttention) kernel {
	return func(r *Runner, call *abi.Call) error {
		q, out, a := &call.Inputs[0], &call.Outputs[0], &r.pagedAttention
		pages, dense := pageLayerOf(&call.Inputs[1], p.Layer)
		distances, ok := distancesOf(p.PackedAttention, call)
		if !dense || !ok || !r.suits(&pages, q.Dims[1]) || q.Dims[2] != pages.depth || !out.IsDense() || !hasDims(q.Dims, *out) ||
			!r.readRowOffsets(&call.Inputs[3], q.Dims[0]) {
			return errUnsuited
		}
		*a = pagedAttention{
			Engine: r.Engine, pages: pages, q: tokenHeadsOf(q), out: tokenHeadsOf(out), distances: distances,
			scale: float32(p.Scale), sharing: q.Dims[1] / pages.groups,
			multiply: r.tier.Binary[abi.Mul], add: r.tier.Binary[abi.Add], greatest: r.tier.Fold[abi.Max], exp: r.tier.Unary[abi.Exp],
			table: a.table[:0], tasks: a.tasks[:0], parts: a.parts[:0],
		}
		if !a.cut(r.rowOffsets, &call.Inputs[2], &call.Inputs[4], p.Causal || p.Window > 0) {
			return errUnsuited
		}
		if err := r.team.For(len(a.tasks), a); err != nil {
			return err
		}
		a.mergeParts(a.scratch(r.team.Worker()))
		return nil
	}
}

// suits reports whether tiles can read the pages in place, and scratch has room for a block.
func (e *Engine) suits(l *pageLayer, heads int) bool {
	return l.tokens%e.tier.Lanes == 0 && l.depth%e.tier.Lanes == 0 && chunkKeys%l.tokens == 0 &&
		l.depth <= mostPagedDepth && heads%l.groups == 0 && heads/l.groups <= mostSharing
}

// cut makes the tasks, and reports whether the lengths and the table are sound.
func (a *pagedAttention) cut(offsets []int, table, lengths *abi.View, hides bool) bool {
	rows, tokens := len(offsets)-1, a.pages.tokens
	if table.Dims[0] != rows || lengths.Dims[0] != rows {
		return false
	}
	split := a.threads > 1 && rows*a.pages.groups < 8*a.threads // or else whole blocks keep all busy
	for row, first := range offsets[:rows] {
		queries, length := offsets[row+1]-first, int(abi.Elements[int64](lengths.Data)[lengths.Offset+row*lengths.Strides[0]])
		if queries == 0 {
			continue
		}
		if length < 1 || hides && length < queries || length > table.Dims[1]*tokens {
			return false
		}
		skipped, start := a.visible(length-queries, queries, length).first/tokens, len(a.table)
		a.table = appendInts(a.table, table, row*table.Strides[0]+skipped*table.Strides[1], table.Strides[1], ceilDiv(length, tokens)-skipped)
		a.cutRow(pagedTask{tokens: span{first, queries}, position: length - queries, length: length, table: start - skipped, part: -1}, split)
	}
	return !slices.ContainsFunc(a.table, func(page int) bool { return page < 0 || page >= a.pages.count })
}

func (a *pagedAttention) cutRow(row pagedTask, split bool) {
	step := evenly(row.tokens.count, max(1, pagedQueries/a.sharing))
	split = split && row.tokens.count*a.sharing <= mostSplitQueries
	for group := range a.pages.groups {
		for i := 0; i < row.tokens.count; i += step {
			t := row
			t.group, t.position, t.tokens = group, row.position+i, span{row.tokens.first + i, min(step, row.tokens.count-i)}
			t.keys = a.visible(t.position, t.tokens.count, t.length)
			if split && t.keys.firstChunk() != t.keys {
				a.cutChunks(t)
			} else {
				a.tasks = append(a.tasks, t)
			}
		}
	}
}

func (a *pagedAttention) cutChunks(t pagedTask) {
	for keys := t.keys; keys.count > 0; keys = keys.after(t.keys) {
		t.keys, t.part = keys.firstChunk(), len(a.parts)
		size := sumsSize(t.tokens.count*a.sharing, a.pages.depth)
		a.tasks, a.parts = append(a.tasks, t), slices.Grow(a.parts, size)[:t.part+size]
	}
}

// visible returns the keys of a row that some of count queries see, the first at a position.
func (d *distances) visible(position, count, length int) span {
	first := max(0, position-d.behind)
	return span{first, min(length, position+count+d.ahead) - first}
}

func (s span) end() int { return s.first + s.count }

// within returns the part of s that lies in t. Its count is not positive if there is none.
func (s span) within(t span) span {
	first := max(s.first, t.first)
	return span{first, min(s.end(), t.end()) - first}
}

// after returns what is left of s past the end of t.
func (s span) after(t span) span { return span{t.end(), s.end() - t.end()} }

func (s span) firstChunk() span { return s.within(span{s.first / chunkKeys * chunkKeys, chunkKeys}) }

func (a *pagedAttention) Do(task int, worker *workers.Worker) {
	t, s := &a.tasks[task], a.scratch(worker)
	q := a.scaledQueries(s, t)
	if t.part >= 0 {
		a.attend(s, t, q, t.keys, a.sumsIn(a.parts[t.part:], t))
		return
	}
	total, part := a.emptyTotal(s, t), a.sumsIn(s.left[chunkSumsAt:], t)
	for keys := t.keys; keys.count > 0; keys = keys.after(keys.firstChunk()) {
		a.attend(s, t, q, keys.firstChunk(), part)
		a.merge(s, total, part)
	}
	a.finish(t, total)
}

// mergeParts finishes the blocks that had a task for each chunk.
func (a *pagedAttention) mergeParts(s *scratch) {
	var total sums
	for i := range a.tasks {
		t := &a.tasks[i]
		if t.part < 0 {
			continue
		}
		all := a.visible(t.position, t.tokens.count, t.length)
		if t.keys.first == all.first {
			total = a.emptyTotal(s, t)
		}
		a.merge(s, total, a.sumsIn(a.parts[t.part:], t))
		if t.keys.end() == all.end() {
			a.finish(t, total)
		}
	}
}
