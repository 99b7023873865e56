package kernels

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// rotation is Rotate. A row of its tiling is a token.
type rotation struct {
	*Engine
	tiling
	x, out              tokenHeads
	cos, sin            simd.Grid
	heads, depth, pairs int
	interleaved         bool
}

func rotate(p abi.Rotate) kernel {
	return func(r *Runner, call *abi.Call) error {
		x, out := &call.Inputs[0], &call.Outputs[0]
		tokens, heads, depth, pairs := x.Dims[0], x.Dims[1], x.Dims[2], call.Inputs[1].Dims[1]
		if pairs == 0 || 2*pairs > depth || pairs > pieceSize || !out.IsDense() || !hasDims(x.Dims, *out) ||
			!hasDims([]int{tokens, pairs}, call.Inputs[1:]...) {
			return errUnsuited
		}
		tiles := newTiling(tokens, 1, max(1, r.streamingGrain(x.Len())/(heads*depth)), 1)
		r.rotation = rotation{r.Engine, tiles, tokenHeadsOf(x), tokenHeadsOf(out), gridOf(&call.Inputs[1]), gridOf(&call.Inputs[2]), heads, depth, pairs, p.Interleaved}
		return r.team.For(tiles.count, &r.rotation)
	}
}

func (w *rotation) Do(task int, worker *workers.Worker) {
	b, s := w.block(task), w.scratch(worker)
	cos, sin := s.pieces[0][:w.pairs], s.pieces[1][:w.pairs]
	for token := b.row; token < b.row+b.rows; token++ {
		simd.Move[float32](simd.Dense(cos, 0), w.cos.From(token, 0), 1, w.pairs)
		simd.Move[float32](simd.Dense(sin, 0), w.sin.From(token, 0), 1, w.pairs)
		heads := w.out.headsAt(token, 0)
		simd.Move[float32](heads, w.x.headsAt(token, 0), w.heads, w.depth)
		for head := range w.heads {
			if y := heads.Floats(head, w.depth); w.interleaved {
				turnNeighbours(y, cos, sin)
			} else {
				turnHalves(y, y[w.pairs:], cos, sin)
			}
		}
	}
}

func turnHalves(first, second, cos, sin []float32) {
	first, second, sin = first[:len(cos)], second[:len(cos)], sin[:len(cos)]
	for i, c := range cos {
		a, b := first[i], second[i]
		first[i], second[i] = a*c-b*sin[i], b*c+a*sin[i]
	}
}

func turnNeighbours(y, cos, sin []float32) {
	sin = sin[:len(cos)]
	for i, c := range cos {
		pair := (*[2]float32)(y[2*i:])
		pair[0], pair[1] = pair[0]*c-pair[1]*sin[i], pair[1]*c+pair[0]*sin[i]
	}
}
