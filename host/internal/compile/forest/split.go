package forest

import (
	"math"
	"slices"
)

// This file restates every test of a branch as "the key of a column is above a bound".

// key returns an integer that is ordered as x is among numbers. Both zeros have one key.
func key(x float64) int64 {
	bits := int64(math.Float64bits(x + 0))
	return bits ^ int64(uint64(bits>>63)>>1)
}

// The keys that NaN can be given.
const belowAll, aboveAll = math.MinInt64, math.MaxInt64

// column is a feature as keys. A feature has two if some branches send NaN low and others high.
type column struct {
	feature int
	missing int64
}

// leafColumn stands for no feature. Its keys are all [belowAll].
const leafColumn = 0

// split is a fork that has no place yet. Its sides are indices of splits: low, then high.
type split struct {
	fork
	sides [2]int
}

func (s *split) children() []int {
	if s.column == leafColumn {
		return nil
	}
	return s.sides[:]
}

// restating is the state of [Forest.restate].
type restating struct {
	*Forest
	splits []split
	places map[column]uint32
}

// restate returns a split for each node, followed by those that searching a set takes.
func (f *Forest) restate(nodes []Node) []split {
	f.Features, f.columns = 1, make([]column, leafColumn+1)
	r := restating{f, make([]split, len(nodes)), map[column]uint32{}}
	for i, n := range nodes {
		var s split
		if n.Leaf {
			s.fork = f.addLeaf(n.Votes)
		} else {
			s, f.Features = r.branch(n), max(f.Features, n.Feature+1)
		}
		r.splits[i] = s
	}
	return r.splits
}

func (f *Forest) addLeaf(votes []Vote) fork {
	first := len(f.votes)
	for _, v := range votes {
		if v.Weight != 0 || f.aggregate > Sum { // a random forest's leaves give most classes 0
			f.votes = append(f.votes, v)
		}
	}
	return leafOf(first, len(f.votes))
}

func (r *restating) branch(n Node) split {
	ifNaN := n.False
	if n.MissingIsTrue || n.Mode == NotEqual {
		ifNaN = n.True
	}
	// The bounds cut the keys into ranges, which go to the two sides by turns.
	bounds, sides := []int64{key(n.Threshold)}, [2]int{n.True, n.False}
	switch {
	case n.Mode == Member:
		bounds, sides = around(n.Members), [2]int{n.False, n.True}
	case n.Mode == NotEqual:
		bounds = around([]float64{n.Threshold})
	case n.Mode == Equal || math.IsNaN(n.Threshold): // no number passes a test against NaN
		bounds, sides = around([]float64{n.Threshold}), [2]int{n.False, n.True}
	default:
		if n.Mode == Less || n.Mode == GreaterEqual {
			bounds[0]--
		}
		if n.Mode == Greater || n.Mode == GreaterEqual {
			slices.Reverse(sides[:])
		}
	}
	c := column{n.Feature, belowAll}
	if ifNaN != sides[0] {
		c.missing = aboveAll
	}
	if len(bounds) == 0 || len(bounds)%2 == 0 && c.missing == aboveAll {
		bounds = append(bounds, aboveAll-1) // a last range for NaN alone
	}
	return r.search(r.placeOf(c), bounds, sides)
}

// around returns the bounds that give each of some numbers a range of its own.
func around(members []float64) (bounds []int64) {
	var keys []int64
	for _, x := range members {
		if !math.IsNaN(x) {
			keys = append(keys, key(x))
		}
	}
	slices.Sort(keys)
	for _, k := range slices.Compact(keys) {
		bounds = append(bounds, k-1, k)
	}
	return bounds
}

// search returns the top of a binary search among bounds. The lowest range goes to sides[0].
func (r *restating) search(column uint32, bounds []int64, sides [2]int) split {
	middle := len(bounds) / 2
	s := split{fork: fork{bound: bounds[middle], column: column}}
	for side, part := range [2][]int64{bounds[:middle], bounds[middle+1:]} {
		if side == 1 && middle%2 == 0 {
			slices.Reverse(sides[:])
		}
		if s.sides[side] = sides[0]; len(part) > 0 {
			below := r.search(column, part, sides)
			s.sides[side], r.splits = len(r.splits), append(r.splits, below)
		}
	}
	return s
}

func (r *restating) placeOf(c column) uint32 {
	if r.places[c] == leafColumn {
		r.places[c], r.columns = uint32(len(r.columns)), append(r.columns, c)
	}
	return r.places[c]
}
