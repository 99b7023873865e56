package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// The operators that read an image at places which the model computes.

func init() {
	define("GridSample", gridSample, "mode", "padding_mode", "align_corners")
	define("AffineGrid", affineGrid, "align_corners")
}

// imageTap is whole places along one axis, and their weights. nil weights are ones.
type imageTap struct{ places, weights *ir.Tensor }

func tapsAround(places *ir.Tensor, radius int, kernel func(*ir.Tensor) *ir.Tensor) (taps []imageTap) {
	floor := places.Unary(abi.Floor)
	for step := 1 - radius; step <= radius; step++ {
		whole := floor.Plus(float64(step))
		taps = append(taps, imageTap{whole, kernel(whole.Sub(places).Unary(abi.Abs))})
	}
	return taps
}

// samplePixels adds up the pixels of a channels-last image, which is zero outside,
// under every choice of one tap for each axis. The taps have the batch as their first
// axis, and the result has their shape and then the channels.
func samplePixels(image *ir.Tensor, taps [][]imageTap) *ir.Tensor {
	return sampleImages(image, image.Graph.Iota(image.Dim(0)), taps)
}

// sampleImages is samplePixels where the taps' first axis goes with the chosen images.
func sampleImages(image, chosen *ir.Tensor, taps [][]imageTap) (sum *ir.Tensor) {
	pixels := image.Reshape(dim.Product(image.Shape[:image.Rank()-1]), image.Dim(-1))
	pixels = padAxis(pixels, 0, dim.Zero, dim.One, image.Like(0)) // for the number −1
	batch := lyingAlong(chosen, taps[0][0].places, 0)
	var choose func(places []*ir.Tensor, weights *ir.Tensor)
	choose = func(places []*ir.Tensor, weights *ir.Tensor) {
		if len(places) == len(taps) {
			numbers, _ := pixelNumbers(batch, spatial(image), places)
			sum = plusOptional(timesOptional(pixels.Gather(0, numbers), weights), sum)
			return
		}
		for _, tap := range taps[len(places)] {
			joint := weights
			if tap.weights != nil {
				joint = timesOptional(tap.weights.Unsqueeze(-1), weights)
			}
			choose(append(slices.Clip(places), tap.places), joint)
		}
	}
	choose(nil, nil)
	return sum
}

func timesOptional(x, y *ir.Tensor) *ir.Tensor {
	if y == nil {
		return x
	}
	return x.Mul(y)
}

// maxSampledAxes bounds the taps of a sample, which double with each axis.
const maxSampledAxes = 5

func sampledImage(x *ir.Tensor) *ir.Tensor {
	if x.Rank() > 2+maxSampledAxes {
		ir.Unsupported("the image %v has more than %d spatial axes", x, maxSampledAxes)
	}
	return channelsLast(x)
}

func gridSample(n *node) *ir.Tensor {
	image, grid := sampledImage(n.In(0)), working(n.In(1))
	sizes, aligned := spatial(image), n.Flag("align_corners", false)
	if grid.Rank() != image.Rank() || !grid.Dim(0).Is(image.Dim(0)) || !grid.Dim(-1).Is(dim.Const(len(sizes))) {
		ir.Fail("the grid %v does not fit the image %v", grid, n.In(0))
	}
	mode := n.Choice("mode", "linear", "bilinear", "nearest", "cubic", "bicubic")
	padding := n.Choice("padding_mode", "zeros", "border", "reflection")
	// PyTorch and ONNX Runtime take NaN for −1. Deformable attention makes some on tiny maps.
	grid = grid.Equal(grid).Select(grid, grid.Like(-1))
	taps := make([][]imageTap, len(sizes))
	for axis, size := range sizes {
		unit := itemOf(grid, -1, len(sizes)-1-axis).Plus(1) // x comes first
		places := unit.Mul(sizeAs(unit, size)).Plus(-1).Times(0.5)
		if aligned {
			places = unit.Times(0.5).Mul(sizeAs(unit, size.Plus(-1)))
		}
		if padding != "reflection" { // further out nothing changes, and ∞ would spoil the weights
			places = places.Max(places.Like(-3)).Min(sizeAs(places, size.Plus(2)))
		}
		switch mode {
		case "nearest":
			taps[axis] = []imageTap{{places: places.Unary(abi.Round)}}
		case "cubic", "bicubic":
			taps[axis] = tapsAround(places, 2, cubicWeight(-0.75))
		default:
			taps[axis] = tapsAround(places, 1, linearWeight)
		}
		for i, tap := range taps[axis] {
			taps[axis][i].places = broughtInside(tap.places, size, padding, aligned)
		}
	}
	if mode != "nearest" {
		image = image.Cast(grid.DType)
	}
	return channelsFirst(samplePixels(image, taps).Cast(n.In(0).DType))
}

// broughtInside moves whole places into an axis, as a padding_mode says.
func broughtInside(places *ir.Tensor, size dim.Expr, padding string, aligned bool) *ir.Tensor {
	switch padding {
	case "border":
		return clampedPlaces(places, size)
	case "reflection": // about the outer pixels' centres if aligned, and otherwise their edges
		period, mirror := size.Times(2), size.Times(2).Plus(-1)
		if aligned {
			period, mirror = period.Plus(-2), period.Plus(-2)
		}
		length := sizeAs(places, period.Max(dim.One))
		places = places.Sub(places.Div(length).Unary(abi.Floor).Mul(length))
		return places.Min(sizeAs(places, mirror).Sub(places))
	}
	return places
}

func affineGrid(n *node) *ir.Tensor {
	theta, shape := working(n.In(0)), sizes(n, 1)
	axes := len(shape) - 2
	if axes < 1 || !slices.EqualFunc(theta.Shape, append(shape[:1:1], dim.Consts(axes, axes+1)...), dim.Expr.Is) {
		ir.Fail("the matrices %v do not fit the size %v", theta, shape)
	}
	point := append(slices.Clone(shape[2:]), dim.One)
	coordinates := []*ir.Tensor{theta.Like(1).Expand(point...)}
	for axis, size := range shape[2:] {
		span := size
		if n.Flag("align_corners", false) {
			span = size.Plus(-1).Max(dim.One)
		}
		line := n.Iota(size).Cast(theta.DType).Times(2).Sub(sizeAs(theta, size.Plus(-1))).Div(sizeAs(theta, span))
		coordinates = slices.Insert(coordinates, 0, lyingAlong(line, coordinates[0], axis).Expand(point...))
	}
	points := n.Concat(-1, coordinates...).Reshape(dim.Product(point), dim.Const(axes+1))
	return points.MatMul(theta.MoveAxis(1, 2)).Reshape(slices.Concat(shape[:1], shape[2:], dim.Consts(axes))...).Cast(n.In(0).DType)
}
