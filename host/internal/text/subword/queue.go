package subword

const (
	positionBits = 40
	maxRanks     = 1 << (64 - positionBits)
)

// queue is a heap of merges, by rank and then by position. Unlike container/heap, it
// allocates nothing for an element.
type queue []uint64

func (q *queue) push(rank int32, position int) {
	key := uint64(rank)<<positionBits | uint64(position)
	h := append(*q, key)
	i := len(h) - 1
	for ; i > 0 && h[(i-1)/2] > key; i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i], *q = key, h
}

func (q *queue) pop() (rank int32, position int) {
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
	return int32(least >> positionBits), int(least & (1<<positionBits - 1))
}
