package simd

import (
	"math"
	"unsafe"
)

// Winograd is a way to convolve with a 3×3 filter in few multiplications: transform
// a square of pixels, multiply it by the transformed filter, and transform back.
type Winograd struct {
	// Size is the side of an output square. An input square is 2 larger.
	Size int
	// Filter has a row for each point, which weighs the filter's 9 taps.
	Filter []float32
	// Input transforms pixels to points, and Output points to pixels.
	Input, Output func(p *Patch)
}

// newWinograd derives the transforms that interpolate at points and at infinity.
func newWinograd(points ...float64) Winograd {
	side := len(points) + 1
	size := side - 2
	input, filter := make([][]float64, side), make([][]float64, side)
	output := make([][]float64, size)
	for i, p := range points {
		input[i] = withRoots(points, i)
		scale := 0.0
		for power, coefficient := range input[i] {
			scale += coefficient * math.Pow(p, float64(power))
		}
		filter[i] = []float64{1 / scale, p / scale, p * p / scale}
		for power := range output {
			output[power] = append(output[power], math.Pow(p, float64(power)))
		}
	}
	input[side-1], filter[side-1] = withRoots(points, -1), []float64{0, 0, 1}
	output[size-1] = append(output[size-1], 1)

	w := Winograd{Size: size}
	for point := range side * side {
		for tap := range 9 {
			w.Filter = append(w.Filter, float32(filter[point/side][tap/3]*filter[point%side][tap%3]))
		}
	}
	w.Input = func(p *Patch) { transformInput(p, input) }
	w.Output = func(p *Patch) { transformOutput(p, output) }
	return w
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

func transformInput(p *Patch, m [][]float64) {
	side := len(m)
	var square [36]float64
	for c := range p.Channels {
		for i := range side * side {
			square[i] = float64(*channel(p.Pixels[i], c))
		}
		sandwich(&square, m, side)
		for i := range side * side {
			*At[float32](p.Points, i, c) = float32(square[i])
		}
	}
}

func transformOutput(p *Patch, m [][]float64) {
	size, side := len(m), len(m)+2
	var square [36]float64
	for c := range p.Channels {
		for i := range side * side {
			square[i] = float64(*At[float32](p.Points, i, c))
		}
		sandwich(&square, m, side)
		for i := range size * size {
			y := float32(square[i]) + *channel(p.Bias, c)
			if p.Addends[0] != nil {
				y += *channel(p.Addends[i], c)
			}
			*channel(p.Pixels[i], c) = p.Clamp.apply(y)
		}
	}
}

// sandwich replaces x, a square of the given side, with m·x·mᵀ.
func sandwich(x *[36]float64, m [][]float64, side int) {
	var half [36]float64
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
