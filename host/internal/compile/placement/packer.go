package placement

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// The scale of urgency. A buffer starts with the share of all time that it lives.
const (
	blame     = 0.1   // the most that one failure adds
	wallBonus = 0.1   // for each end that meets a wall, and so leaves no sliver
	fading    = 0.995 // what a failure leaves of all earlier urgency
)

// packer fills the arena from the bottom up, and learns from each failure.
type packer struct {
	*Problem
	sizes, loads []int
	effort       int // what is left of it
	urgency      []float64
	random       *rand.Rand

	// The state of one attempt.
	packed, waiting Order
	floors          []int // for each buffer, the top of its highest packed conflict
	heights         []int // for each moment, the top of its highest packed buffer
	remaining       []int // for each moment, the total size that is waiting
}

func newPacker(p *Problem, sizes, loads []int, effort int) *packer {
	s := &packer{
		Problem: p, sizes: sizes, loads: loads, effort: effort,
		urgency: make([]float64, len(sizes)), random: rand.New(rand.NewPCG(1, 2)),
		floors: make([]int, len(sizes)), heights: make([]int, len(loads)), remaining: make([]int, len(loads)),
	}
	for b, life := range p.lifetimes {
		s.urgency[b] = float64(life.length()) / float64(p.moments)
	}
	return s
}

// pack makes one attempt, and reports whether everything fitted under ceiling.
func (s *packer) pack(ctx context.Context, ceiling int) bool {
	s.packed, s.waiting = s.packed[:0], append(s.waiting[:0], s.byStart...)
	clear(s.floors)
	clear(s.heights)
	copy(s.remaining, s.loads)
	for level := 0; len(s.waiting) > 0; {
		if s.effort <= 0 || len(s.packed)%64 == 63 && ctx.Err() != nil {
			return false
		}
		i := s.next()
		if floor := s.floors[s.waiting[i]]; floor > level {
			// Nothing that waits can go lower any more, at any moment.
			level = floor
			s.effort -= s.moments
			if most := slices.Max(s.remaining); level+most > ceiling {
				s.learn(slices.Index(s.remaining, most))
				return false
			}
		}
		s.put(i)
	}
	return true
}

// next returns where in waiting the most urgent of the buffers with the lowest
// floor is.
func (s *packer) next() (index int) {
	s.effort -= len(s.waiting)
	lowest, highestScore := math.MaxInt, 0.0
	for i, b := range s.waiting {
		floor := s.floors[b]
		if floor > lowest {
			continue
		}
		life, score := s.lifetimes[b], s.urgency[b]
		if life.Start == 0 || s.heights[life.Start-1] > floor {
			score += wallBonus
		}
		if life.End == s.moments || s.heights[life.End] > floor {
			score += wallBonus
		}
		if floor < lowest || score > highestScore {
			index, lowest, highestScore = i, floor, score
		}
	}
	return index
}

// put packs waiting[i] on its floor.
func (s *packer) put(i int) {
	b := s.waiting[i]
	s.packed, s.waiting = append(s.packed, b), slices.Delete(s.waiting, i, i+1)
	life, top := s.lifetimes[b], s.floors[b]+s.sizes[b]
	for _, other := range s.conflicts[b] {
		s.floors[other] = max(s.floors[other], top)
	}
	for t := life.Start; t < life.End; t++ {
		s.heights[t] = top
		s.remaining[t] -= s.sizes[b]
	}
	s.effort -= len(s.conflicts[b]) + life.length()
}

// learn blames the buffers that still wait at a moment which ran out of room.
func (s *packer) learn(moment int) {
	for b := range s.urgency {
		s.urgency[b] *= fading
	}
	for _, b := range s.waiting {
		if life := s.lifetimes[b]; life.Start <= moment && moment < life.End {
			// The conversion rules out a fused multiply-add, so all processors agree.
			s.urgency[b] += float64(blame * s.random.Float64())
		}
	}
}
