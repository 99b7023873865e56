package forest

import (
	"math"
	"slices"
)

const (
	// Batch is how many rows are best given to [Score] at once: each tree then stays in
	// the cache for all of them, and they for all the trees.
	Batch = 1024
	// lanes is how many walks advance together, so that their loads overlap.
	lanes = 16
)

// Score writes f.Targets scores for each row of x, whose width is at least f.Features.
func Score[T float32 | float64](f *Forest, x []T, width int, scores []float64) {
	rows, empty := len(x)/width, 0.0
	if f.aggregate == Min || f.aggregate == Max {
		empty = math.NaN()
	}
	scores = scores[:rows*f.Targets]
	for i := range scores {
		scores[i] = empty
	}
	// Lanes take rows of one tree where there are enough, and else several trees.
	var at, row [lanes]int32
	used := 0
	flush := func() {
		walk(f, x, width, at[:used], row[:used])
		for lane, leaf := range at[:used] {
			f.vote(leaf, scores[int(row[lane])*f.Targets:])
		}
		used = 0
	}
	for _, root := range f.roots {
		for r := range int32(rows) {
			at[used], row[used] = root, r
			used++
			if used == lanes {
				flush()
			}
		}
	}
	flush()
	for i, score := range scores {
		if f.aggregate == Average {
			scores[i] /= float64(max(len(f.roots), 1))
		} else if math.IsNaN(empty) && math.IsNaN(score) {
			scores[i] = 0
		}
	}
}

// walk takes each lane from its fork down to a leaf.
func walk[T float32 | float64](f *Forest, x []T, width int, at, row []int32) {
	forks := f.forks
	row = row[:len(at)]
	for moved := int32(1); moved != 0; {
		moved = 0
		for lane, here := range at {
			k := &forks[here]
			feature := float64(x[int(row[lane])*width+int(k.feature)])
			var side uint8
			if feature > k.threshold {
				side = 1
			}
			if k.isSet || math.IsNaN(feature) {
				side = f.rareSide(here, feature)
			}
			next := k.next[side&1]
			at[lane], moved = next, moved|(next^here)
		}
	}
}

func (f *Forest) rareSide(at int32, feature float64) uint8 {
	if math.IsNaN(feature) {
		return f.forks[at].missing
	}
	if _, found := slices.BinarySearch(f.members[at], feature); found {
		return 0
	}
	return 1
}

func (f *Forest) vote(leaf int32, scores []float64) {
	for _, v := range f.votes[f.firstVote[leaf]:f.firstVote[leaf+1]] {
		switch score := &scores[v.Target]; {
		case f.aggregate <= Sum:
			*score += v.Weight
		case math.IsNaN(*score), f.aggregate == Min && v.Weight < *score, f.aggregate == Max && v.Weight > *score:
			*score = v.Weight
		}
	}
}
