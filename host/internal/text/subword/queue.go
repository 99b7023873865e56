package subword

import "slices"

const (
	positionBits = 40
	maxRanks     = 1 << (64 - positionBits)
)

// key is a merge. Keys are ordered by rank, and then by position.
type key uint64

func (k key) rank() int32   { return int32(k >> positionBits) }
func (k key) position() int { return int(k & (1<<positionBits - 1)) }

// queue gives merges in order. For a long word a heap alone would miss the cache at every level,
// so its merges wait in a list for each rank, which is sorted when that rank's turn comes.
type queue struct {
	heap    heap    // merges of the ranks whose turn has come, but for those in due
	due     []key   // the rest of the last list that was sorted
	waiting [][]key // the lists of the later ranks
	first   int     // the rank of waiting[0]
}

// reset prepares an empty queue for a word. The lists pay only if there are more symbols than ranks.
func (q *queue) reset(symbols, ranks int) {
	q.due, q.waiting, q.first = nil, nil, 0
	if symbols > ranks {
		q.waiting = make([][]key, ranks)
	}
}

func (q *queue) push(rank int32, position int) {
	k := key(rank)<<positionBits | key(position)
	if i := int(rank) - q.first; i >= 0 && i < len(q.waiting) {
		q.waiting[i] = append(q.waiting[i], k)
	} else {
		q.heap.push(k)
	}
}

func (q *queue) pop() (k key, ok bool) {
	for len(q.due) == 0 && len(q.waiting) > 0 {
		q.due, q.waiting[0] = q.waiting[0], nil
		q.waiting, q.first = q.waiting[1:], q.first+1
		slices.Sort(q.due)
	}
	switch {
	case len(q.due) > 0 && (len(q.heap) == 0 || q.due[0] < q.heap[0]):
		k, q.due = q.due[0], q.due[1:]
		return k, true
	case len(q.heap) > 0:
		return q.heap.pop(), true
	}
	return 0, false
}

// heap has its least key first. Unlike container/heap, it allocates nothing for an element.
type heap []key

func (q *heap) push(k key) {
	h := append(*q, k)
	i := len(h) - 1
	for ; i > 0 && h[(i-1)/2] > k; i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i], *q = k, h
}

func (q *heap) pop() key {
	h := *q
	least, last := h[0], len(h)-1
	i := 0
	for child := 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && h[child+1] < h[child] {
			child++
		}
		if h[child] >= h[last] {
			break
		}
		h[i] = h[child]
	}
	h[i], *q = h[last], h[:last]
	return least
}
