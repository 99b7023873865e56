package kernels

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// regions is a RoiPool of samples. A task is one row of a box's bins.
type regions struct {
	abi.RoiPool
	images, boxes, out      []float32
	indices                 []int64
	height, width, channels int
	binsDown, binsAcross    int
}

// mostSamples along a bin's side keeps a task short, and a sum in float32 accurate.
const mostSamples = 32

func poolRegions(p abi.RoiPool) kernel {
	if p.WholePixels || p.Func != abi.Mean && p.Func != abi.Max {
		return nil
	}
	return func(r *Runner, call *abi.Call) error {
		images, boxes, indices, out := &call.Inputs[0], &call.Inputs[1], &call.Inputs[2], &call.Outputs[0]
		if images.Len() == 0 || !images.IsDense() || !boxes.IsDense() || !indices.IsDense() || !out.IsDense() ||
			images.Dims[3] != out.Dims[3] || !hasDims([]int{out.Dims[0], 4}, *boxes) || indices.Len() != out.Dims[0] {
			return errUnsuited
		}
		w, floats := &r.regions, abi.Elements[float32]
		*w = regions{
			RoiPool: p, indices: abi.Elements[int64](bytesOf(indices)),
			images: floats(bytesOf(images)), boxes: floats(bytesOf(boxes)), out: floats(bytesOf(out)),
			height: images.Dims[1], width: images.Dims[2], channels: images.Dims[3],
			binsDown: out.Dims[1], binsAcross: out.Dims[2],
		}
		for box, image := range w.indices {
			if down, across := w.sides(box); image < 0 || image >= int64(images.Dims[0]) || !down.isModest() || !across.isModest() {
				return errUnsuited
			}
		}
		return r.team.For(len(w.indices)*w.binsDown, w)
	}
}

// boxSide is how a box is sampled along one axis of its image.
type boxSide struct {
	start, length, bin, samples float64
	pixels                      int
}

func (w *regions) sides(box int) (down, across boxSide) {
	side := func(start, end float32, bins, pixels int) boxSide {
		s := boxSide{start: float64(start), length: float64(end) - float64(start), samples: float64(w.Samples), pixels: pixels}
		s.bin = s.length / float64(bins)
		if s.samples == 0 {
			s.samples = math.Ceil(s.bin)
		}
		return s
	}
	corners := w.boxes[4*box:]
	return side(corners[1], corners[3], w.binsDown, w.height), side(corners[0], corners[2], w.binsAcross, w.width)
}

func (s boxSide) isModest() bool {
	return math.Abs(s.length) <= abi.MaxBoxSide && s.samples <= mostSamples
}

// between is the two pixels around a sample along one axis, and their weights.
type between struct {
	low, high             int
	lowWeight, highWeight float32
}

func (s boxSide) sample(bin, i int) (b between, inside bool) {
	at := s.start + float64(bin)*s.bin + (float64(i)+0.5)*s.bin/s.samples
	low, part := math.Modf(min(max(at, 0), float64(s.pixels-1)))
	return between{int(low), min(int(low)+1, s.pixels-1), float32(1 - part), float32(part)}, at >= -1 && at <= float64(s.pixels)
}

func (w *regions) Do(task int, _ *workers.Worker) {
	box, row := task/w.binsDown, task%w.binsDown
	image := w.images[int(w.indices[box])*w.height*w.width*w.channels:]
	down, across := w.sides(box)
	for col := range w.binsAcross {
		bin := w.out[(task*w.binsAcross+col)*w.channels:][:w.channels]
		clear(bin)
		if w.Func == abi.Max && min(down.samples, across.samples) > 0 {
			fill(bin, float32(math.Inf(-1)))
		}
		for i := range int(down.samples) {
			y, insideDown := down.sample(row, i)
			for j := range int(across.samples) {
				if x, inside := across.sample(col, j); inside && insideDown {
					w.fold(bin, image, y, x, float32(1/(down.samples*across.samples)))
				} else if w.Func == abi.Max {
					for c := range bin {
						bin[c] = max(bin[c], 0)
					}
				}
			}
		}
	}
}

// fold takes one sample into a bin. Its share is that of a mean.
func (w *regions) fold(bin, image []float32, y, x between, share float32) {
	pixel := func(y, x int) []float32 { return image[(y*w.width+x)*len(bin):][:len(bin)] }
	a, b, c, d := pixel(y.low, x.low), pixel(y.low, x.high), pixel(y.high, x.low), pixel(y.high, x.high)
	wa, wb, wc, wd := y.lowWeight*x.lowWeight, y.lowWeight*x.highWeight, y.highWeight*x.lowWeight, y.highWeight*x.highWeight
	if w.Func == abi.Max {
		for i := range bin {
			bin[i] = max(bin[i], wa*a[i], wb*b[i], wc*c[i], wd*d[i])
		}
		return
	}
	for i := range bin {
		bin[i] += share * (wa*a[i] + wb*b[i] + wc*c[i] + wd*d[i])
	}
}
