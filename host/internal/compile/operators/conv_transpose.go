package operators

import (
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("ConvTranspose", convTranspose, windowAttributes("group", "output_padding", "output_shape")...)
}

// convTranspose is made of ordinary convolutions of stride 1. Along an axis of stride s, the
// outputs come in blocks of s, and each place in a block (a phase) meets only some of the
// weights. The phases are computed as channels, and then interleaved.
func convTranspose(n *node) *ir.Tensor {
	image, weights, groups := channelsLast(n.In(0)), n.In(1), n.Int("group", 1)
	if weights.Rank() != image.Rank() || groups < 1 || !weights.Dim(0).Is(image.Dim(-1)) || weights.Dim(0).Static()%groups != 0 {
		ir.Fail("the weights %v do not fit the image %v in %d groups", weights, n.In(0), groups)
	}
	in := spatial(image)
	w := kernelOf(n, dim.Statics(weights.Shape[2:]), len(in))
	if !slices.Equal(w.Kernel, dim.Statics(weights.Shape[2:])) {
		ir.Fail("the weights %v do not have the kernel_shape %v", weights, w.Kernel)
	}
	starts, out := transposedCrop(n, w, in)
	t := transposedConv{image: image, weights: weights, window: w, groups: groups}
	if n.Given(2) {
		t.bias = n.In(2).Reshape(dim.Const(groups), weights.Dim(1))
	}
	for axis, size := range in {
		along := phasesAlong(w, axis)
		starts[axis] = along.crop(size, starts[axis], out[axis])
		t.axes = append(t.axes, along)
	}
	y := interleavePhases(t.compute(nil))
	for axis := range in {
		y = y.Slice(1+axis, starts[axis], out[axis], 1)
	}
	return channelsFirst(y)
}

// transposedCrop returns which part of the whole result the node keeps, for each
// axis. The part may reach outside the whole.
func transposedCrop(n *node, w ir.Window, in []dim.Expr) (starts, out []dim.Expr) {
	axes, mode := len(in), autoPad(n)
	extra, asked := n.IntList("output_padding", make([]int, axes)...), n.IntList("output_shape")
	if len(asked) == axes+2 {
		asked = asked[2:]
	}
	if len(extra) != axes || slices.Min(extra) < 0 || len(asked) != 0 && len(asked) != axes {
		ir.Fail("output_padding %v and output_shape %v do not fit %d axes", extra, asked, axes)
	}
	for axis, size := range in {
		whole := covered(w, axis, size).Plus(extra[axis])
		start, kept := w.Pads[axis], whole.Sub(w.Pads[axis]).Sub(w.Pads[axes+axis])
		if len(asked) > 0 || mode == "SAME_UPPER" || mode == "SAME_LOWER" {
			kept = size.Times(w.Strides[axis])
			if len(asked) > 0 {
				kept = dim.Const(asked[axis])
			}
			start = paddingBefore(whole.Sub(kept).Max(dim.Zero), mode)
		}
		if kept.Less(dim.Zero) {
			ir.Fail("the image %v would have the size %v along axis %d", n.In(0), kept, 2+axis)
		}
		starts, out = append(starts, start), append(out, kept)
	}
	return starts, out
}

// phaseRun is neighbouring phases that meet equally many weights, and so share a convolution.
// Padding the others' weights with zeros would be simpler, but would spread NaN and infinity.
type phaseRun struct {
	phases, taps int
	// tap is the first weight of the first phase. It reads the input shift blocks back.
	tap, shift int
}

// phaseAxis is a spatial axis of a transposed convolution.
type phaseAxis struct {
	stride int
	// The weights of a phase are period apart, and the inputs that they read dilation apart.
	period, dilation int
	// runs cover the phases in order. One with no taps gives zeros.
	runs []phaseRun
	// The blocks from skipped up to extra past the input's size are computed.
	skipped, extra dim.Expr
}

func phasesAlong(w ir.Window, axis int) phaseAxis {
	kernel, stride, dilation := w.Kernel[axis], w.Strides[axis], w.Dilations[axis]
	common := int(new(big.Int).GCD(nil, nil, big.NewInt(int64(stride)), big.NewInt(int64(dilation))).Int64())
	a := phaseAxis{stride: stride, period: stride / common, dilation: dilation / common}
	firstTaps := map[int]int{} // by phase
	for tap := range min(kernel, a.period) {
		firstTaps[tap*dilation%stride] = tap
	}
	next := 0
	for _, phase := range slices.Sorted(maps.Keys(firstTaps)) {
		if phase > next {
			a.runs = append(a.runs, phaseRun{phases: phase - next})
		}
		tap := firstTaps[phase]
		run := phaseRun{phases: 1, taps: (kernel-tap-1)/a.period + 1, tap: tap, shift: tap * dilation / stride}
		if last := len(a.runs) - 1; last >= 0 && dilation == 1 && a.runs[last].taps == run.taps {
			a.runs[last].phases++
		} else {
			a.runs = append(a.runs, run)
		}
		next = phase + 1
	}
	if next < stride {
		a.runs = append(a.runs, phaseRun{phases: stride - next})
	}
	return a
}

// reach is how many blocks back a run's last weight reads.
func (a *phaseAxis) reach(run phaseRun) int { return run.shift + (run.taps-1)*a.dilation }

// crop leaves out the blocks that padding can spare, and returns where the kept outputs then start.
func (a *phaseAxis) crop(size, start, kept dim.Expr) dim.Expr {
	stride := dim.Const(a.stride)
	leastReach, mostShift := math.MaxInt, 0
	for _, run := range a.runs {
		if run.taps > 0 {
			leastReach, mostShift = min(leastReach, a.reach(run)), max(mostShift, run.shift)
		}
	}
	a.skipped = start.Div(stride).Min(dim.Const(leastReach))
	start = start.Sub(a.skipped.Mul(stride))
	a.extra = start.Add(kept).CeilDiv(stride).Max(dim.One).Add(a.skipped).Sub(size).Max(dim.Const(mostShift))
	return start
}

// transposedConv has weights [C, M/groups, kernel…], and a bias [groups, M/groups] or nil.
type transposedConv struct {
	image, weights, bias *ir.Tensor
	window               ir.Window
	groups               int
	axes                 []phaseAxis
}

// compute gives [N, blocks…, groups, phases…, M/groups], for the chosen run of each of the first
// axes and every run of the others.
func (t transposedConv) compute(chosen []phaseRun) *ir.Tensor {
	axis := len(chosen)
	if axis == len(t.axes) {
		return t.convolve(chosen)
	}
	runs := t.axes[axis].runs
	if slices.ContainsFunc(chosen, func(run phaseRun) bool { return run.taps == 0 }) { // zeros need no dividing
		runs = []phaseRun{{phases: t.axes[axis].stride}}
	}
	var parts []*ir.Tensor
	for _, run := range runs {
		parts = append(parts, t.compute(append(slices.Clip(chosen), run)))
	}
	return t.image.Graph.Concat(len(t.axes)+2+axis, parts...)
}

// convolve is compute for one run of each axis.
func (t transposedConv) convolve(runs []phaseRun) *ir.Tensor {
	axes, groups, perGroup := len(runs), dim.Const(t.groups), t.weights.Dim(1)
	w := ir.Window{Strides: slices.Repeat([]int{1}, axes), Pads: make([]dim.Expr, 2*axes)}
	pixels, phases := []dim.Expr{t.image.Dim(0)}, []dim.Expr{}
	for axis, run := range runs {
		a := &t.axes[axis]
		w.Kernel, w.Dilations = append(w.Kernel, run.taps), append(w.Dilations, a.dilation)
		w.Pads[axis], w.Pads[axes+axis] = dim.Const(a.reach(run)).Sub(a.skipped), a.extra.Plus(-run.shift)
		pixels, phases = append(pixels, t.image.Dim(1+axis).Add(a.extra).Sub(a.skipped)), append(phases, dim.Const(run.phases))
	}
	channels := groups.Mul(dim.Product(phases)).Mul(perGroup)
	y := t.image.Like(0).Expand(append(pixels, channels)...)
	if !slices.Contains(w.Kernel, 0) {
		y = t.image.Conv(t.filters(runs), w, t.groups)
	}
	if t.bias != nil {
		y = y.Add(t.bias.Unsqueeze(1).Expand(groups, dim.Product(phases), perGroup).Copy().Reshape(channels))
	}
	return y.Reshape(slices.Concat(y.Shape[:1+axes], []dim.Expr{groups}, phases, []dim.Expr{perGroup})...)
}

// filters returns those of a Conv whose output channels are [groups, phases…, M/groups].
func (t transposedConv) filters(runs []phaseRun) *ir.Tensor {
	weights, groups := t.weights, dim.Const(t.groups)
	shape := []dim.Expr{groups, weights.Dim(0).Div(groups), weights.Dim(1)}
	var tapAxes, phaseAxes []int
	for axis, kernel := range t.window.Kernel {
		period := min(t.axes[axis].period, kernel)
		taps := (kernel-1)/period + 1
		weights = padAxis(weights, 2+axis, dim.Zero, dim.Const(taps*period-kernel), weights.Like(0))
		tapAxes, phaseAxes = append(tapAxes, len(shape)), append(phaseAxes, len(shape)+1)
		shape = append(shape, dim.Consts(taps, period)...)
	}
	weights = weights.Reshape(shape...)
	for axis, run := range runs { // the slices leave out the padding
		weights = weights.Slice(tapAxes[axis], dim.Const(run.taps-1), dim.Const(run.taps), -1)
		weights = weights.Slice(phaseAxes[axis], dim.Const(run.tap), dim.Const(run.phases), 1)
	}
	weights = weights.Transpose(slices.Concat([]int{0}, phaseAxes, []int{2, 1}, tapAxes)...).Copy()
	return weights.Reshape(slices.Concat([]dim.Expr{dim.Product(weights.Shape[:len(runs)+2])}, weights.Shape[len(runs)+2:])...)
}

// interleavePhases turns [N, blocks…, groups, phases…, M/groups] into a channels-last image.
func interleavePhases(y *ir.Tensor) *ir.Tensor {
	axes := (y.Rank() - 3) / 2
	order, shape := []int{0}, []dim.Expr{y.Dim(0)}
	for axis := range axes {
		order, shape = append(order, 1+axis, axes+2+axis), append(shape, y.Dim(1+axis).Mul(y.Dim(axes+2+axis)))
	}
	return y.Transpose(append(order, 1+axes, 2*axes+2)...).Reshape(append(shape, y.Dim(1+axes).Mul(y.Dim(-1)))...)
}
