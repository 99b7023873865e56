package decode

import (
	"math/bits"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/run/state"
)

// This file turns the rows of a step into the inputs of a paged decoder.

// describe adds the inputs that say which tokens a step reads, and where their keys and values lie.
// It returns how many rows end their sequences. Those have the first rows of the logits.
func (n *paged) describe(rows []row, width func(pages int) int, inputs Tensors) (ending int) {
	var ids, positions, slots, long, lengths, sourceLengths, sampled []int
	var own, sources [][]*page
	offsets := []int{0}
	for _, r := range rows {
		p, end := pagesOf(r.sequence), r.computed+r.count
		ids, slots = append(ids, r.tokens[r.computed:end]...), appendSlots(slots, p.own, r.computed, end)
		for position := r.computed; position < end; position++ {
			positions, long = append(positions, position), append(long, p.long)
		}
		if offsets = append(offsets, len(ids)); r.ends() {
			sampled = append(sampled, len(ids)-1)
		}
		own, lengths = append(own, p.own), append(lengths, end)
		if r.Source != nil {
			sources, sourceLengths = append(sources, p.source), append(sourceLengths, r.Source.Length)
		}
	}
	inputs.SetInts("input_ids", ids)
	inputs.SetInts("position_ids", positions)
	inputs.SetInts("slots", slots)
	inputs.SetInts("offsets", offsets)
	inputs.SetInts("sampled", append(sampled, make([]int, len(rows)-len(sampled))...))
	inputs.SetInts("lengths", lengths)
	setTable(inputs, "table", own, width)
	if n.Long > 0 {
		inputs.SetInts("long", long)
	}
	if sources != nil {
		inputs.SetInts("source_lengths", sourceLengths)
		setTable(inputs, "source_table", sources, width)
	}
	return len(sampled)
}

func appendSlots(slots []int, held []*page, from, to int) []int {
	for position := from; position < to; position++ {
		slots = append(slots, held[position/state.PageTokens].index*state.PageTokens+position%state.PageTokens)
	}
	return slots
}

func setTable(inputs Tensors, name string, rows [][]*page, widthFor func(pages int) int) {
	width := 0
	for _, held := range rows {
		width = max(width, widthFor(len(held)))
	}
	table := make([]int, len(rows)*width)
	for i, held := range rows {
		for j, p := range held {
			table[i*width+j] = p.index
		}
	}
	inputs.SetInts(name, table, len(rows), width)
}

// A device with memory of its own records a step's work for each shape, and replays it. So its
// steps are padded to a few shapes.

var rowBuckets = []int{1, 2, 4, 8, 16, 24, MaxRows}

// The padding of a step must fit in the spare page.
const _ = uint(state.PageTokens - MaxRows)

func exact(pages int) int { return pages }

// widthBucket rounds a table's width up to a power of two. The entries past a row's length are never read.
func widthBucket(pages int) int { return 1 << bits.Len(uint(max(pages, 4)-1)) }

// pad fills a step that only decodes up to its bucket. The rows that it adds read and write
// nothing but the spare page, where they are the successive tokens of one sequence.
func (n *paged) pad(rows []row) []row {
	if slices.ContainsFunc(rows, func(r row) bool { return r.count > 1 }) {
		return rows // its number of tokens will hardly come again
	}
	bucket, _ := slices.BinarySearch(rowBuckets, len(rows))
	rows = slices.Clip(rows)
	for position := range rowBuckets[bucket] - len(rows) {
		r := n.standIn(1)
		r.tokens, r.computed = make([]int, state.PageTokens), position
		rows = append(rows, r)
	}
	return rows
}

// standIn returns the first tokens of a sequence whose every page is the spare one.
func (n *paged) standIn(tokens int) row {
	held := slices.Repeat([]*page{{index: state.SparePage}}, pagesFor(tokens))
	q := &sequence{tokens: make([]int, tokens), kept: &pages{own: held, source: held}}
	if n.Encoder != nil {
		q.Source = &Source{Length: tokens}
	}
	return row{q, tokens}
}
