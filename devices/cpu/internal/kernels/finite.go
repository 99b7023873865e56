package kernels

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// areFinite reports false if any of some floats is NaN or infinite, and perhaps if they are huge.
func (r *Runner) areFinite(data unsafe.Pointer, size int) (bool, error) {
	check := &r.finiteCheck
	*check = finiteCheck{
		tiling: tilingOfArea(1, size, r.streamingGrain(size)), x: simd.Grid{Data: data, Col: simd.Float},
		Engine: r.Engine, sum: r.tier.Fold[abi.Add],
	}
	err := r.team.For(check.count, check)
	return !check.failed.Load(), err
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
