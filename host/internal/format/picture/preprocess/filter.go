package preprocess

import "math"

// filter weighs a pixel by its distance from a point, and is zero beyond its support.
type filter struct {
	support float64
	weight  func(x float64) float64
}

// Pillow's numbers for its filters.
const (
	nearest = iota
	lanczos
	bilinear
	bicubic
	box
	hamming
	magicKernelSharp2013
	magicKernelSharp2021
)

var filters = [...]*filter{
	nearest: nil, // picks pixels, and weighs none
	lanczos: even(3, func(x float64) float64 { return sinc(x) * sinc(x/3) }),

	bilinear: even(1, func(x float64) float64 { return 1 - x }),
	bicubic: even(2, func(x float64) float64 { // Keys' cubic, with a = −½
		if x < 1 {
			return (1.5*x-2.5)*x*x + 1
		}
		return (((x-5)*x+8)*x - 4) / -2
	}),
	box: {0.5, func(x float64) float64 {
		if -0.5 < x && x <= 0.5 {
			return 1
		}
		return 0
	}},
	hamming: even(1, func(x float64) float64 {
		if x == 0 {
			return 1
		}
		// Pillow has these constants as float32, so they do not quite add up to 1.
		return sinc(x) * (float64(float32(0.54)) + float64(float32(0.46))*math.Cos(x*math.Pi))
	}),
	magicKernelSharp2013: quadraticSpline(17.0/16, 7.0/4, parabola{1, 1, 7.0 / 4}, parabola{-1.0 / 8, 2.5, 2.5}),
	magicKernelSharp2021: quadraticSpline(577.0/576, 239.0/144,
		parabola{35.0 / 36, 1, 239.0 / 140}, parabola{-1.0 / 6, 2, 65.0 / 24}, parabola{1.0 / 36, 3, 15.0 / 4}, parabola{-1.0 / 288, 4.5, 4.5}),
}

// even makes a filter of a function that is given from 0 up to the support.
func even(support float64, f func(x float64) float64) *filter {
	return &filter{support, func(x float64) float64 {
		if x = math.Abs(x); x < support {
			return f(x)
		}
		return 0
	}}
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(x*math.Pi) / (x * math.Pi)
}

type parabola struct{ factor, root, otherRoot float64 }

// quadraticSpline is peak − fall·x² up to ½, and then each parabola for a length of 1.
func quadraticSpline(peak, fall float64, pieces ...parabola) *filter {
	return even(0.5+float64(len(pieces)), func(x float64) float64 {
		if x < 0.5 {
			return peak - fall*(x*x)
		}
		p := pieces[int(x-0.5)]
		return p.factor * (x - p.root) * (x - p.otherRoot)
	})
}

// Weights are in fixed point. A sum has 8 more bits for the level, and 2 for a sign and overshoot.
const (
	fractionBits = 22
	one          = 1 << fractionBits
)

// taps makes one pixel from neighbouring ones of the source.
type taps struct {
	first   int
	weights []int32
}

// taps returns those of each pixel that an axis keeps.
func (f *filter) taps(a axis) []taps {
	list := make([]taps, a.kept())
	scale := float64(a.source) / float64(a.resized)
	if f == nil || a.source == a.resized {
		// Pillow adds up its steps, which rounds differently from a product.
		at, whole := scale/2, []int32{one}
		for range a.first {
			at += scale
		}
		for i := range list {
			list[i] = taps{min(int(at), a.source-1), whole}
			at += scale
		}
		return list
	}
	// In shrinking, the filter widens to cover every pixel of the source. The conversions to
	// float64 stop a compiler from fusing a product with a sum, which could move an edge.
	stretch := max(scale, 1)
	support, shrink := float64(f.support*stretch), 1/stretch
	weights := make([]int32, 0, len(list)*min(int(2*support)+2, a.source))
	var exact []float64
	for i := range list {
		centre := float64((float64(a.first+i) + 0.5) * scale)
		first, end := max(int(centre-support+0.5), 0), min(int(centre+support+0.5), a.source)
		total := 0.0
		exact = exact[:0]
		for at := first; at < end; at++ {
			w := f.weight(float64((float64(at) - centre + 0.5) * shrink))
			exact, total = append(exact, w), total+w
		}
		for _, w := range exact {
			if total != 0 {
				w /= total
			}
			weights = append(weights, int32(w*one+math.Copysign(0.5, w)))
		}
		list[i] = taps{first, weights[len(weights)-len(exact):]}
	}
	return list
}
