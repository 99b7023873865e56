package vorbis

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/dsp/fourier"
)

// transform is the inverse MDCT of n coefficients, by an FFT of n/2 points between two rotations.
type transform struct {
	fft                   *fourier.CmplxFFT
	before, after, points []complex128
	// slope is the rising half of the window.
	slope []float32
}

func newTransform(n int) *transform {
	t := &transform{fft: fourier.NewCmplxFFT(n / 2), points: make([]complex128, n/2)}
	for k := range n / 2 {
		t.before = append(t.before, cmplx.Rect(1, -math.Pi*(float64(k)+0.25)/float64(n)))
		t.after = append(t.after, cmplx.Rect(1, -math.Pi*float64(k)/float64(n)))
	}
	for i := range n {
		x := math.Sin(math.Pi / 2 * (float64(i) + 0.5) / float64(n))
		t.slope = append(t.slope, float32(math.Sin(math.Pi/2*x*x)))
	}
	return t
}

// invert writes the 2n samples of a spectrum, which it overwrites.
func (t *transform) invert(block, spectrum []float32) {
	n := len(spectrum)
	for k, turn := range t.before {
		t.points[k] = turn * complex(float64(spectrum[2*k]), float64(spectrum[n-1-2*k]))
	}
	for k, x := range t.fft.Coefficients(t.points, t.points) {
		x *= t.after[k]
		spectrum[2*k], spectrum[n-1-2*k] = float32(real(x)), float32(-imag(x))
	}
	for i := range n / 2 { // That was a DCT-IV, which unfolds.
		block[i], block[n-1-i] = spectrum[n/2+i], -spectrum[n/2+i]
		block[3*n/2-1-i], block[3*n/2+i] = -spectrum[i], -spectrum[i]
	}
}

// overlap appends the samples from the middle of one block to that of the next, given their halves
// that meet. They fade over the length of the shorter, whose slope it takes.
func overlap(samples, falling, rising, slope []float32) []float32 {
	n := len(slope)
	flat, skipped := (len(falling)-n)/2, (len(rising)-n)/2
	samples = append(samples, falling[:flat]...)
	for i, weight := range slope {
		samples = append(samples, falling[flat+i]*slope[n-1-i]+rising[skipped+i]*weight)
	}
	return append(samples, rising[skipped+n:]...)
}
