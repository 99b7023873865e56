package kernels

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// joinable is how many of a convolution's groups can be treated as one, with zeros
// for the weights between them. Groups that fit one vector together take no more
// multiplications that way, and read longer runs.
func (w *weights) joinable(lanes int) int {
	n := max(lanes/w.cols, 1)
	for w.groups%n != 0 {
		n--
	}
	return n
}

// packGroups asks for filters in panels, with every n groups joined.
func (b *builder) packGroups(operand abi.Operand, w *weights, n int) *packs.Pack {
	form := fmt.Sprint("filters in groups of ", w.cols)
	if n == 1 {
		return b.packPanels(form, operand, w)
	}
	depth := n * w.depth()
	return b.pack(form, operand, w.groups/n*depth*b.tier.Lanes, w.groups/n, func(data []float32, task int, _ *scratch) {
		all := b.panels(data, depth, n*w.cols)
		panel := simd.Dense(all.rows(task, 0, 0, depth))
		for tap := range w.taps {
			for i := range n {
				b.tier.Copy(panel.From((tap*n+i)*w.channels, i*w.cols), w.tap(task*n+i, tap), w.channels, w.cols)
			}
		}
	})
}

// runJoined convolves with every n groups joined, if the image is finite. Zero times NaN or
// infinity is NaN, which would reach the other groups.
func (r *Runner) runJoined(c convolution, groups, n int, pack *packs.Pack) error {
	size, check := c.images*c.z.in*c.y.in*c.x.in*c.channels, &r.finiteCheck
	*check = finiteCheck{
		tiling: tilingOfArea(1, size, r.streamingGrain(size)), x: simd.Grid{Data: c.image, Col: simd.Float},
		Engine: r.Engine, sum: r.tier.Fold[abi.Add],
	}
	if err := r.team.For(check.count, check); err != nil {
		return err
	}
	if check.failed.Load() {
		return r.runDirect(c, groups, nil)
	}
	return r.runDirect(c, groups/n, pack)
}

// finiteCheck adds up each block of a row, and fails if a sum is NaN or infinite.
type finiteCheck struct {
	*Engine
	tiling
	x      simd.Grid
	sum    simd.Fold
	failed atomic.Bool
}

func (w *finiteCheck) Do(task int, worker *workers.Worker) {
	b, total := w.block(task), &w.scratch(worker).right[0]
	*total = 0
	w.sum(total, w.x.From(0, b.col), 1, b.cols)
	if !(math.Abs(float64(*total)) <= math.MaxFloat32) {
		w.failed.Store(true)
	}
}
