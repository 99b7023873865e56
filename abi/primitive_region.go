package abi

func init() { define(RoiPool{}) }

// RoiPool takes images [N, H, W, C], boxes [R, 4] and the Int64 index [R] of each
// box's image. It cuts each box into equal bins and folds each with Func, which is
// Mean or Max, giving [R, rows of bins, columns of bins, C].
//
// A box is (left, top, right, bottom), and pixels lie at whole coordinates. A bin is
// sampled on an even grid, and a sample is the sum of its four pixels' bilinear
// shares; Max takes the greatest share. A sample is zero if it is more than a pixel
// outside the image, and otherwise moves inside. An index out of range is an error,
// as is a box that is not finite or has a side longer than MaxBoxSide.
type RoiPool struct {
	Func Func `json:"func"`
	// Samples is the number along each side of a bin. 0 is that side, rounded up.
	Samples int `json:"samples"`
	// WholePixels takes the pixels that a bin overlaps in place of samples, with its
	// edges computed in float32. A bin that overlaps none gives zero.
	WholePixels bool `json:"whole_pixels,omitempty"`
}

// MaxBoxSide bounds the work that one box of a [RoiPool] can ask for.
const MaxBoxSide = 1 << 20

func (RoiPool) traits() Traits { return 0 }
