package cpu_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// rectified is x as a Relu leaves it. In each dozen rows a share of the columns is all zeros, and so is half of the rest.
func rectified(x tensor, share float64) tensor {
	cols := x.Dims[len(x.Dims)-1]
	return x.with(func(i int) float64 {
		if noise(-1-i%cols-i/cols/12*cols) < 2*share-1 {
			return math.Copysign(0, noise(i))
		}
		return max(noise(i), 0)
	})
}

func sparseCases() (cases []testCase) {
	product := func(rows, depth, cols int, share float64) testCase {
		return matMul("sparse", rectified(f32(rows, depth), share), f32(depth, cols).fixed())
	}
	for rows := 3; rows <= 13; rows++ {
		cases = append(cases, product(rows, 40, 200, 0.5))
	}
	for _, fill := range []float64{nan, inf, 1e-42} {
		cases = append(cases, product(12, 64, 256, 1).spoiled(0, fill, 40, 11*64+63))
	}
	for _, fill := range []float64{nan, -inf} { // which no zero may skip
		cases = append(cases, product(12, 64, 256, 1).spoiled(1, fill, 5*256+70))
	}
	return append(cases,
		product(24, 64, 256, 0), product(24, 64, 256, 1), product(9, 44, 256, 0.5),
		product(50, 2064, 200, 0.7).then(abi.Add, f32(200)).then(abi.Add, f32(50, 200)).then(abi.Relu).then(abi.Neg),
		product(7, 1032, 256, 0.5), // its slices are not whole runs
		matMul("sparse", rectified(f32(2, 8, 32), 0.5), f32(2, 32, 192).fixed()),
		conv(rectified(f32(2, 9, 11, 24), 0.5), 200, 1, square(3, 2, 1)).then(abi.Add, f32(200)),
		conv(rectified(f32(1, 9, 11, 8), 0.5), 192, 1, square(3, 1, 1)), // a tap is a row of the window
		conv(rectified(f32(1, 8, 8, 64), 0.5), 384, 2, square(1, 1, 0)))
}

func TestASparseRowHasTheSameBitsAsAlone(t *testing.T) {
	const rows, depth, cols = 29, 1280, 200
	all, weights := rectified(f32(rows, depth), 0.5), f32(depth, cols).with(noise).fixed()
	onEachTier(t, func(t *testing.T, tier *simd.Tier) {
		together := matMul("", all, weights).result(t, tier.Name, 2)
		for _, row := range []int{0, 13, rows - 1} {
			one := f32(1, depth).with(func(i int) float64 { return all.value(row*depth + i) })
			if !bytes.Equal(matMul("", one, weights).result(t, tier.Name, 1), together[row*cols*simd.Float:][:cols*simd.Float]) {
				t.Errorf("row %d differs", row)
			}
		}
	})
}
