package passes_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func TestPoolsOfThreeAxesAreFlattened(t *testing.T) {
	pool := func(steps string, f abi.Func, countPadding bool, w ir.Window) pattern {
		return pattern{steps, func(b *builder) *ir.Tensor { return b.input(batch, 5, 6, 4, channels).Pool(f, w, countPadding) }}
	}
	ones := []int{1, 1, 1}
	awkward := ir.Window{Kernel: []int{3, 2, 3}, Strides: []int{2, 3, 2}, Dilations: []int{1, 2, 1}, Pads: dim.Consts(1, 0, 2, 0, 1, 1), Ceil: true}
	checkPatterns(t, map[string]pattern{
		"max":               pool("Pool Pool", abi.Max, false, awkward),
		"mean":              pool("Pool Pool", abi.Mean, false, awkward),
		"mean with padding": pool("Pool Pool", abi.Mean, true, awkward),
		"across planes":     pool("Pool", abi.Mean, true, ir.Window{Kernel: []int{3, 1, 1}, Strides: ones, Dilations: ones, Pads: dim.Consts(1, 0, 0, 1, 0, 0)}),
	})
}

func TestPoolsOfFewChannelsGoLineByLine(t *testing.T) {
	w := ir.Window{Kernel: []int{3, 2}, Strides: []int{2, 3}, Dilations: []int{1, 2}, Pads: dim.Consts(1, 0, 2, 1), Ceil: true}
	pool := func(steps string, channels int, f abi.Func, countPadding bool) pattern {
		return pattern{steps, func(b *builder) *ir.Tensor { return b.input(batch, length, 6, channels).Pool(f, w, countPadding) }}
	}
	checkPatterns(t, map[string]pattern{
		"max":               pool("Pool Copy Pool Copy", 1, abi.Max, false),
		"mean":              pool("Pool Copy Pool Copy", 2, abi.Mean, false),
		"mean with padding": pool("Pool Copy Pool Copy", 2, abi.Mean, true),
		"many channels":     pool("Pool", 8, abi.Max, false),
	})
}
