package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() { define("Col2Im", col2Im, "dilations", "pads", "strides") }

// col2Im adds each tap of each window to the pixel that lies under it.
func col2Im(n *node) *ir.Tensor {
	x, image := n.In(0), sizes(n, 1)
	w := kernelOf(n, n.Static(2), len(image))
	windows, taps := w.Slide(image), dim.Product(dim.Consts(w.Kernel...))
	if x.Rank() != 3 || !x.Dim(1).Mod(taps).Is(dim.Zero) || !x.Dim(2).Is(dim.Product(windows)) {
		ir.Fail("%v is not the blocks %v of an image of size %v", x, w.Kernel, image)
	}
	pixels, _ := pixelNumbers(n.Scalar(abi.Int64, 0), image, tapPlaces(n.Graph, w, windows))
	batch, channels, area, all := x.Dim(0), x.Dim(1).Div(taps), dim.Product(image), taps.Mul(x.Dim(2))
	pixels = pixels.Reshape(x.Dim(2), taps).Transpose(1, 0).Reshape(all).Expand(batch, channels, all)
	// One more pixel at the end takes what falls in the padding.
	sums := x.Like(0).Expand(batch, channels, area.Plus(1)).Scatter(abi.Add, 2, pixels, x.Reshape(batch, channels, all))
	return sums.Slice(2, dim.Zero, area, 1).Reshape(slices.Concat(sums.Shape[:2], image)...)
}
