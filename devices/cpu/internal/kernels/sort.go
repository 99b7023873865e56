package kernels

import (
	"math"
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// sorting is an ArgSort of floats. It sorts integers that have an element's rank in
// their high half and its index in the low one.
type sorting struct {
	*Engine
	tiling
	in, out simd.Grid
	wanted  int
	// flip reverses the order of ranks, and best finds the first in that order.
	flip  uint32
	best  simd.Fold
	worst float32
}

// sortStride is the elements that are passed over together if even their best is too late.
const sortStride = 128

func (b *builder) argSort(p abi.ArgSort, dtype abi.DType) kernel {
	if dtype != abi.Float32 {
		return nil
	}
	prepared := sorting{Engine: b.Engine, best: b.tier.Fold[abi.Min], worst: float32(math.Inf(1))}
	if p.Descending {
		prepared.flip, prepared.best, prepared.worst = math.MaxUint32, b.tier.Fold[abi.Max], -prepared.worst
	}
	return func(r *Runner, call *abi.Call) error {
		in, out, w := &call.Inputs[0], &call.Outputs[0], &r.sorting
		last := len(in.Dims) - 1
		rows, cols, wanted := elements(in.Dims[:last]), in.Dims[last], out.Dims[last]
		if out.Len() != rows*wanted || wanted > cols || uint64(cols) > math.MaxUint32 ||
			min(2*wanted, cols) > leftSize/2 || !in.IsDense() || !out.IsDense() {
			return errUnsuited
		}
		*w = prepared
		w.in, w.out, w.wanted = dense(in, cols), dense(out, wanted), wanted
		cost := cols + 32*wanted
		w.tiling = newTiling(rows, cols, max(1, r.streamingGrain(rows*cost)/cost), cols)
		return r.team.For(w.count, w)
	}
}

// key orders as the elements do, with one zero, NaN the greatest, and ties by index.
func (w *sorting) key(x float32, index int) uint64 {
	bits := math.Float32bits(x + 0)
	rank := bits ^ (uint32(int32(bits)>>31) | 1<<31)
	if x != x { //nolint:gocritic // NaN, without widening it
		rank = math.MaxUint32
	}
	return uint64(rank^w.flip)<<32 | uint64(index)
}

func (w *sorting) Do(task int, worker *workers.Worker) {
	s, b := w.scratch(worker), w.block(task)
	for row := b.row; row < b.row+b.rows; row++ {
		x, out := w.in.Floats(row, w.cols), unsafe.Slice(simd.At[int64](w.out, row, 0), w.wanted)
		if w.wanted == 1 && w.cols <= sortStride {
			first := uint64(math.MaxUint64)
			for i, v := range x {
				first = min(first, w.key(v, i))
			}
			out[0] = int64(uint32(first))
			continue
		}
		for i, key := range w.firstKeys(s, x) {
			out[i] = int64(uint32(key))
		}
	}
}

// firstKeys holds at most twice as many keys as it wants, and then drops the later half.
func (w *sorting) firstKeys(s *scratch, x []float32) []uint64 {
	kept, limit := abi.Elements[uint64](abi.Bytes(s.left[:]))[:0], uint64(math.MaxUint64)
	for start := 0; start < len(x); start += sortStride {
		part, best := x[start:min(start+sortStride, len(x))], &s.right[0]
		*best = w.worst
		w.best(best, simd.Dense(part, 0), 1, len(part))
		if !math.IsNaN(float64(*best)) && w.key(*best, start) > limit {
			continue
		}
		for i, v := range part {
			if key := w.key(v, start+i); key < limit {
				if kept = append(kept, key); len(kept) == 2*w.wanted {
					sortKeys(kept)
					kept, limit = kept[:w.wanted], kept[w.wanted-1]
				}
			}
		}
	}
	sortKeys(kept)
	return kept[:w.wanted]
}

// sortKeys sorts keys whose equal ranks are already in order. If there are many, and
// as much room after them, it goes by one byte of the rank at a time.
func sortKeys(keys []uint64) {
	if len(keys) < 256 || 2*len(keys) > cap(keys) {
		slices.Sort(keys)
		return
	}
	spare := keys[len(keys) : 2*len(keys)]
	for shift := 32; shift < 64; shift += 8 {
		var next [256]int
		for _, key := range keys {
			next[uint8(key>>shift)]++
		}
		total := 0
		for digit, count := range next {
			next[digit], total = total, total+count
		}
		for _, key := range keys {
			spare[next[uint8(key>>shift)]] = key
			next[uint8(key>>shift)]++
		}
		keys, spare = spare, keys
	}
}
