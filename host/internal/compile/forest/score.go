package forest

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
)

const (
	// lanes is how many walks advance together, so that their loads overlap.
	lanes = 8
	// blockKeys bounds the keys, and the scores, of a block of rows, which stay in the cache while each tree meets them all.
	blockKeys = 16 << 10
	// blockRows is enough rows to pay for bringing a tree into the cache.
	blockRows = 1024
	// threadSteps is the fewest steps down a tree that pay for waking a thread.
	threadSteps = 100_000
)

// group has a column's key for each lane.
type group [lanes]int64

// scratch is what a thread needs for a block of rows.
type scratch struct {
	keys   []group
	scores []float64
}

var spareScratch = sync.Pool{New: func() any { return new(scratch) }}

// Score writes f.Targets scores to y for each row of x, whose width is at least f.Features. Both are
// dense matrices of Float32 or Float64. base is empty, or has a number to add to all scores or one
// for each target. Score uses up to so many threads, which changes no score. If ctx ends, it leaves y unfinished.
func Score(ctx context.Context, f *Forest, base []float64, x, y abi.View, threads int) {
	rows := x.Dims[0]
	threads = max(min(threads, rows/lanes, rows*f.steps/threadSteps), 1)
	size := min(ceilDiv(rows, threads), blockRows, blockKeys/max(len(f.columns), f.Targets))
	b := &batch{Forest: f, base: base, x: x, y: y, size: lanes * max(ceilDiv(size, lanes), 1)}
	for range threads - 1 {
		b.helpers.Go(func() { b.work(ctx) })
	}
	b.work(ctx)
	b.helpers.Wait()
}

// batch is one call of [Score]. Its threads take blocks of size rows.
type batch struct {
	*Forest
	base    []float64
	x, y    abi.View
	size    int
	taken   atomic.Int64
	helpers sync.WaitGroup
}

func (b *batch) work(ctx context.Context) {
	s := spareScratch.Get().(*scratch)
	defer spareScratch.Put(s)
	s.keys = slices.Grow(s.keys[:0], b.size/lanes*len(b.columns))
	for rows, width := b.x.Dims[0], b.x.Dims[1]; ctx.Err() == nil; {
		from := int(b.taken.Add(int64(b.size))) - b.size
		if from >= rows {
			return
		}
		count := min(b.size, rows-from)
		s.scores = slices.Grow(s.scores[:0], count*b.Targets)[:count*b.Targets]
		if keys := s.keys[:cap(s.keys)]; b.x.DType == abi.Float32 {
			scoreBlock(b.Forest, abi.Elements[float32](b.x.Data)[from*width:][:count*width], width, s.scores, keys)
		} else {
			scoreBlock(b.Forest, abi.Elements[float64](b.x.Data)[from*width:][:count*width], width, s.scores, keys)
		}
		if b.y.DType == abi.Float32 {
			store(abi.Elements[float32](b.y.Data)[from*b.Targets:], s.scores, b.base)
		} else {
			store(abi.Elements[float64](b.y.Data)[from*b.Targets:], s.scores, b.base)
		}
	}
}

func store[T float32 | float64](y []T, scores, base []float64) {
	for i, score := range scores {
		if len(base) > 0 {
			score += base[i%len(base)]
		}
		y[i] = T(score)
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// scoreBlock gives the lanes rows of one tree while there are enough, and then trees of one row.
// Either way a row gets its votes in the order of the trees.
func scoreBlock[T float32 | float64](f *Forest, x []T, width int, scores []float64, keys []group) {
	rows, empty := len(x)/width, 0.0
	if f.aggregate > Sum {
		empty = math.NaN()
	}
	for i := range scores {
		scores[i] = empty
	}
	whole := rows - rows%lanes
	for row := 0; row < whole; row += lanes {
		readKeys(f.columns, keys[row/lanes*len(f.columns):], x[row*width:], width)
	}
	f.scoreRows(keys, scores[:whole*f.Targets])
	for row := whole; row < rows; row++ {
		readKeys(f.columns, keys, x[row*width:], 0)
		f.scoreRow(keys, scores[row*f.Targets:])
	}
	for i, score := range scores {
		if f.aggregate == Average {
			scores[i] /= float64(max(len(f.heights), 1))
		} else if f.aggregate > Sum && math.IsNaN(score) {
			scores[i] = 0
		}
	}
}

// readKeys fills a group for each column, from rows that lie stride apart.
func readKeys[T float32 | float64](columns []column, keys []group, x []T, stride int) {
	for i, c := range columns {
		for lane := range lanes {
			switch feature := float64(x[lane*stride+c.feature]); {
			case i == leafColumn:
				keys[i][lane] = belowAll
			case math.IsNaN(feature):
				keys[i][lane] = c.missing
			default:
				keys[i][lane] = key(feature)
			}
		}
	}
}

// scoreRows takes whole groups of rows through each tree.
func (f *Forest) scoreRows(keys []group, scores []float64) {
	for tree, height := range f.heights {
		root := uint32(tree)
		for keys, scores := keys, scores; len(scores) > 0; keys, scores = keys[len(f.columns):], scores[lanes*f.Targets:] {
			at := [lanes]uint32{root, root, root, root, root, root, root, root}
			walk(f.forks, keys, &at, height)
			f.vote(at[:], scores, f.Targets)
		}
	}
}

// scoreRow takes a row, which every lane holds, through the trees.
func (f *Forest) scoreRow(keys []group, scores []float64) {
	for first := 0; first < len(f.heights); first += lanes {
		var at [lanes]uint32 // spare lanes walk the first tree, and do not vote
		heights, height := f.heights[first:min(first+lanes, len(f.heights))], int32(0)
		for lane, h := range heights {
			at[lane], height = uint32(first+lane), max(height, h)
		}
		walk(f.forks, keys, &at, height)
		f.vote(at[:len(heights)], scores, 0)
	}
}

// walk takes each lane from its fork down to a leaf, which is at most height steps away.
// The lanes are unrolled so that they stay in registers.
func walk(forks []fork, keys []group, at *[lanes]uint32, height int32) {
	const stepsPerCheck = 4
	step := func(at uint32, lane int) uint32 {
		k := &forks[at]
		var above uint32
		if keys[k.column][lane] > k.bound {
			above = 1
		}
		return k.next + above
	}
	a, b, c, d, e, f, g, h := at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
	for height > 0 {
		a, b, c, d, e, f, g, h = step(a, 0), step(b, 1), step(c, 2), step(d, 3), step(e, 4), step(f, 5), step(g, 6), step(h, 7)
		height--
		if height%stepsPerCheck == stepsPerCheck-1 && forks[a].column|forks[b].column|forks[c].column|forks[d].column|
			forks[e].column|forks[f].column|forks[g].column|forks[h].column == leafColumn {
			break
		}
	}
	*at = [lanes]uint32{a, b, c, d, e, f, g, h}
}

// vote counts the votes of each leaf, in scores that lie stride apart.
func (f *Forest) vote(leaves []uint32, scores []float64, stride int) {
	if f.aggregate <= Sum {
		for lane, leaf := range leaves {
			for _, v := range f.votesOf(&f.forks[leaf]) {
				scores[lane*stride+v.Target] += v.Weight
			}
		}
		return
	}
	for lane, leaf := range leaves {
		for _, v := range f.votesOf(&f.forks[leaf]) {
			score := &scores[lane*stride+v.Target]
			if math.IsNaN(*score) || f.aggregate == Min && v.Weight < *score || f.aggregate == Max && v.Weight > *score {
				*score = v.Weight
			}
		}
	}
}
