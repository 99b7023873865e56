package cpu_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

// fills are what data sets put where they have no data.
var fills = []float64{nan, inf, -inf, 1e20, 9.97e36, -9999}

// spoiled puts a fill at some places of an input, among random numbers.
func (c testCase) spoiled(input int, fill float64, places ...int) testCase {
	ordinary := c.inputs[input].value
	if ordinary == nil {
		ordinary = noise
	}
	c.name, c.inputs = fmt.Sprint(c.name, " with ", fill), slices.Clone(c.inputs)
	c.inputs[input].value = func(i int) float64 {
		if slices.Contains(places, i) {
			return fill
		}
		return ordinary(i)
	}
	return c
}

func noise(i int) float64 { return 2*rand.New(rand.NewPCG(uint64(i), 7)).Float64() - 1 }

func outlierCases() (cases []testCase) {
	// One fill is in the first pixel, one inside and one in the last, so that no window has two.
	inImage := func(c testCase, fill float64) testCase {
		image := c.inputs[0]
		return c.spoiled(0, fill, 1, 5*image.Strides[1]+6*image.Strides[2]+2, image.Len()-1)
	}
	// Channel 0 has large numbers and small weights, as a pressure in pascals would.
	unscaled := conv(f32(1, 12, 16, 16).with(func(i int) float64 { return noise(i) * map[bool]float64{true: 1e5, false: 1}[i%16 == 0] }),
		16, 1, square(3, 1, 1))
	unscaled.inputs[1].value = func(i int) float64 { return noise(-i) * map[bool]float64{true: 1e-5, false: 1}[i/9%16 == 0] }
	unscaled.name += " unscaled"

	for _, fill := range fills {
		for _, c := range []testCase{
			conv(f32(2, 13, 14, 32), 32, 1, square(3, 1, 1)), // Winograd
			conv(f32(1, 12, 15, 16), 80, 1, square(3, 1, 0)).then(abi.Add, f32(80)).then(abi.Add, f32(1, 10, 13, 80)).then(abi.Relu).then(abi.Neg),
			conv(f32(1, 9, 11, 16).cycling(0), 16, 1, square(3, 1, 1)).then(abi.Add, f32(16)),
			unscaled,
			conv(f32(2, 9, 13, 16), 16, 8, square(3, 1, 1)), // joined groups
			conv(f32(2, 9, 13, 12), 4, 4, square(1, 1, 0)),
			conv(f32(2, 9, 16, 19), 19, 19, square(3, 1, 1)),
			conv(f32(1, 17, 19, 3), 5, 1, square(5, 2, 2)),
			pool(f32(2, 9, 13, 19), abi.Mean, true, square(3, 2, 1)),
			pool(f32(2, 9, 13, 19), abi.Max, false, square(3, 1, 1)),
		} {
			cases = append(cases, inImage(c, fill))
		}
		cases = append(cases,
			matMul("ragged", f32(7, 13), f32(13, 19).fixed()).spoiled(0, fill, 12, 26),
			matMul("ragged", f32(7, 13), f32(13, 19)).spoiled(1, fill, 18, 19))
	}
	cases = append(cases, blockMatMul(f32(3, 75), bytesOf(abi.Uint4, 75, 9).fixed(), 16).spoiled(0, nan, 75))
	for _, fill := range []float64{nan, inf} { // several slices of channels, whose reference is slow
		cases = append(cases, conv(f32(1, 7, 8, 272), 80, 1, square(3, 1, 1)).spoiled(0, fill, 8*272))
	}
	// A mask hides key 3, whose key and value are fills. The formula itself passes NaN and infinity on.
	for _, fill := range fills[3:] {
		c := attention("masked", f32(1, 5, 1, 8), f32(1, 9, 1, 8), f32(1, 9, 1, 8), f32(9).cycling(0, 0, 0, -inf, 0, 0, 0, 0, 0))
		cases = append(cases, c.spoiled(1, fill, 3*8).spoiled(2, fill, 3*8+1))
	}
	return cases
}
