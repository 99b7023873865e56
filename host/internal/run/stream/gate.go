package stream

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

const levels = int(abi.High-abi.Low) + 1

func levelOf(p abi.Priority) int { return int(p - abi.Low) }

// gate decides who may hold a stream. Each level leaves one stream for every level
// above it, and a stream that comes free goes to the highest that waits for one.
type gate struct {
	bound   int
	holders [levels]int
	queues  [levels][]chan struct{}
}

// enter admits the caller and returns nil, or returns a channel that is closed when
// the caller has been admitted.
func (g *gate) enter(level int) chan struct{} {
	if len(g.queues[level]) == 0 && g.hasRoom(level) {
		g.holders[level]++
		return nil
	}
	admitted := make(chan struct{})
	g.queues[level] = append(g.queues[level], admitted)
	return admitted
}

func (g *gate) hasRoom(level int) bool {
	held := 0
	for l, n := range g.holders {
		if held += n; l >= level && held >= max(g.bound-(levels-1-l), 1) {
			return false
		}
	}
	return true
}

// withdraw leaves the queue, and reports false if the caller was admitted already.
func (g *gate) withdraw(level int, admitted chan struct{}) bool {
	i := slices.Index(g.queues[level], admitted)
	if i >= 0 {
		g.queues[level] = slices.Delete(g.queues[level], i, i+1)
	}
	return i >= 0
}

func (g *gate) leave(level int) {
	g.holders[level]--
	for l := levels - 1; l >= 0; l-- {
		for len(g.queues[l]) > 0 && g.hasRoom(l) {
			g.holders[l]++
			close(g.queues[l][0])
			g.queues[l] = slices.Delete(g.queues[l], 0, 1)
		}
	}
}

func (g *gate) lent() int    { return g.holders[0] + g.holders[1] + g.holders[2] }
func (g *gate) waiting() int { return len(g.queues[0]) + len(g.queues[1]) + len(g.queues[2]) }
