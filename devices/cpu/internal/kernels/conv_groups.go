package kernels

import (
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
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
	finite, err := r.areFinite(c.image, c.images*c.z.in*c.y.in*c.x.in*c.channels)
	if err != nil {
		return err
	}
	if !finite {
		return r.runDirect(c, groups, nil)
	}
	return r.runDirect(c, groups/n, pack)
}
