package simd

import (
	"math"
	"unsafe"
)

// The sides of a patch's squares of outputs and of inputs, and the points that both transform to.
const (
	PatchOutputs = 4
	PatchInputs  = PatchOutputs + 2
	PatchPoints  = PatchInputs * PatchInputs
)

// Winograd is F(4×4, 3×3), which convolves with a 3×3 filter in a quarter of the multiplications:
// transform a square of pixels and the filter to points, multiply those, and transform back.
type Winograd struct {
	// Filter transforms taps to points, Input pixels to points, and Output points to pixels.
	// Tiers differ in which of them applies the points' constant factors.
	Filter, Input, Output func(p *Patch)
}

// newWinograd derives the transforms from the places at which they interpolate. The last is infinity.
func newWinograd() Winograd {
	places := []float64{0, nearPoint, -nearPoint, farPoint, -farPoint}
	var input, filter [][]float64
	output := make([][]float64, PatchOutputs)
	for i, p := range places {
		input = append(input, withRoots(places, i))
		scale := 0.0
		for power, coefficient := range input[i] {
			scale += coefficient * math.Pow(p, float64(power))
		}
		filter = append(filter, []float64{1 / scale, p / scale, p * p / scale})
		for power := range output {
			output[power] = append(output[power], math.Pow(p, float64(power)))
		}
	}
	input, filter = append(input, withRoots(places, -1)), append(filter, []float64{0, 0, 1})
	output[PatchOutputs-1] = append(output[PatchOutputs-1], 1)

	return Winograd{
		Filter: func(p *Patch) { toPoints(p, filter, 3) },
		Input:  func(p *Patch) { toPoints(p, input, PatchInputs) },
		Output: func(p *Patch) { toPixels(p, output) },
	}
}

// withRoots returns the coefficients of the polynomial with all the roots but one.
func withRoots(roots []float64, except int) []float64 {
	product := []float64{1}
	for i, root := range roots {
		if i == except {
			continue
		}
		product = append([]float64{0}, product...)
		for k := range len(product) - 1 {
			product[k] -= root * product[k+1]
		}
	}
	return product
}

func channel(pixel unsafe.Pointer, c int) *float32 { return (*float32)(unsafe.Add(pixel, c*Float)) }

func toPoints(p *Patch, m [][]float64, side int) {
	var square [PatchPoints]float64
	for c := range p.Channels {
		for i := range side * side {
			square[i] = float64(*channel(p.Pixels[i], c))
		}
		sandwich(&square, m, side)
		for i, x := range square {
			*At[float32](p.Points, i, c) = float32(x)
		}
	}
}

func toPixels(p *Patch, m [][]float64) {
	var square [PatchPoints]float64
	for c := range p.Channels {
		for i := range square {
			square[i] = float64(*At[float32](p.Points, i, c))
		}
		sandwich(&square, m, PatchInputs)
		for i := range PatchOutputs * PatchOutputs {
			y := float32(square[i]) + *channel(p.Bias, c)
			if p.Addends[0] != nil {
				y += *channel(p.Addends[i], c)
			}
			*channel(p.Pixels[i], c) = p.Clamp.Apply(y)
		}
	}
}

// sandwich replaces x, a square of the given side, with m·x·mᵀ.
func sandwich(x *[PatchPoints]float64, m [][]float64, side int) {
	var half [PatchPoints]float64
	for i, row := range m {
		for k, weight := range row {
			for j := range side {
				half[i*side+j] += weight * x[k*side+j]
			}
		}
	}
	for i := range m {
		for j, row := range m {
			sum := 0.0
			for k, weight := range row {
				sum += weight * half[i*side+k]
			}
			x[i*len(m)+j] = sum
		}
	}
}
