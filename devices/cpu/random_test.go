package cpu_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/cpuid/v2"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

var seeds = flag.Uint64("seeds", 150, "how many random cases to try")

// dice draws the parts of a case.
type dice struct{ *rand.Rand }

// size favours small sizes, up to a limit.
func (d dice) size(limit int) int { return int(math.Pow(float64(limit+1), d.Float64())) }

// tensor has its axes in any order in memory, one time in three.
func (d dice) tensor(dims ...int) tensor {
	if d.IntN(3) > 0 {
		return f32(dims...)
	}
	stored, order := make([]int, len(dims)), d.Perm(len(dims))
	for k, place := range order {
		stored[place] = dims[k]
	}
	return f32(stored...).permuted(order...)
}

func (d dice) window() (w window, image tensor) {
	w = window{kernel: []int{d.size(7), d.size(7)}, stride: d.size(3), dilation: d.size(2), pads: d.Perm(4)}
	if d.IntN(2) == 0 {
		w.kernel, w.stride, w.dilation = []int{3, 3}, 1, 1
	}
	side := func(k int) int { return (w.kernel[k]-1)*w.dilation + d.size(16) }
	return w, f32(d.size(2), side(0), side(1), d.size(5)*[]int{1, 16}[d.IntN(2)])
}

func (d dice) byteType() abi.DType { return byteTypes[d.IntN(2)] }

func (d dice) testCase() (c testCase) {
	switch w, image := d.window(); d.IntN(10) {
	case 0:
		return like(abi.Copy{}, abi.Float32, d.tensor(d.size(9), d.size(70), d.size(9), d.size(70)))
	case 1:
		return pool(image, abi.Mean, d.IntN(2) == 0, w)
	case 2:
		keys, groups, depth := d.size(700), d.size(2), d.size(80)
		return attention("", d.tensor(1, d.size(150), 2*groups, depth), d.tensor(1, keys, groups, depth), d.tensor(1, keys, groups, d.size(80)))
	case 3:
		groups := []int{1, 1, image.Dims[3]}[d.IntN(3)]
		c = conv(image, groups*d.size(2)*max(1, 16*d.IntN(3)/groups), groups, w)
		if w.stride > 1 {
			c.inputs[0] = rectified(image, d.Float64())
		}
	case 4:
		depth := d.size(1200)
		c = integerMatMul(bytesOf(d.byteType(), d.size(3), d.size(200), depth), bytesOf(d.byteType(), depth, d.size(300)), d.IntN(2) == 0)
	case 5:
		c = integerConv(bytesOf(d.byteType(), image.Dims...), d.byteType(), d.size(150), 1, w)
	case 6:
		depth := d.size(1200)
		c = blockMatMul(d.tensor(d.size(100), depth), bytesOf(abi.Uint4, d.size(300), depth).permuted(1, 0), 8*d.size(40))
	case 7:
		depth := 16 * d.size(150)
		c = matMul("sparse", rectified(f32(d.size(200), depth), d.Float64()), d.tensor(depth, 40+d.size(300)))
	default:
		depth := d.size(1200)
		c = matMul("", d.tensor(d.size(3), d.size(200), depth), d.tensor(depth, d.size(300)))
	}
	c.inputs[1].constant = d.IntN(4) > 0
	return c.then(abi.Add, d.tensor(c.output.Dims...))
}

// Other CPUs have other caches and more cores, and so cut the work differently.
func TestRandomCasesOnOtherMachines(t *testing.T) {
	detected := cpuid.CPU.Cache
	defer func() { cpuid.CPU.Cache = detected }()
	onEachTier(t, func(t *testing.T, tier *simd.Tier) {
		for seed := range *seeds {
			d := dice{rand.New(rand.NewPCG(seed, uint64(tier.Lanes)))}
			cpuid.CPU.Cache.L1D, cpuid.CPU.Cache.L2 = d.IntN(9)*16<<10, 128<<10<<d.IntN(8)
			c := d.testCase()
			t.Run(c.name, func(t *testing.T) {
				device := newDevice(t, tier.Name, d.size(16))
				job := c.job(t, device, seed%2 == 0)
				must(0, newStream(t, device, abi.Normal).Run(job))(t)
				agree(t, job.Binding.Calls[0].Outputs[0], c.reference(t))
			})
		}
	})
}
