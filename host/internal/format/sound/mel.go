package sound

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
)

// Mel describes the log-mel spectrogram that Whisper reads.
type Mel struct {
	Rate, Bands int
	// A frame has Span samples, which is even, and starts Hop after the one before. Hop is less than half of Span.
	Span, Hop int
	// A recording of fewer than Least samples is filled up with Padding. Least is more than Span.
	Least   int
	Padding float32
}

// Frames is the number of frames that a recording makes.
func (m Mel) Frames(r *Recording) int { return max(r.Length(m.Rate), m.Least) / m.Hop }

// Write computes a recording's spectrogram, as [frames, bands].
func (m Mel) Write(ctx context.Context, features []float32, r *Recording) error {
	s := m.newSpectrogram(features)
	if err := r.Read(ctx, m.Rate, s.write); err != nil {
		return err
	}
	s.write(slices.Repeat([]float32{m.Padding}, max(m.Least-r.Length(m.Rate), 0)))
	s.write(mirrored(s.pending[len(s.pending)-1-m.Span/2:][:m.Span/2]))

	const decades = 8 // below the loudest, all is the same
	floor := slices.Max(features) - decades
	for i, x := range features {
		features[i] = (max(x, floor) + 4) / 4
	}
	return nil
}

// spectrogram makes frames of a stream of samples. The first is centred on the first sample, with
// a mirror image before it.
type spectrogram struct {
	Mel
	bands         []band
	fft           *fourier.FFT
	hann, frame   []float64
	bins          []complex128
	started       bool
	pending, rest []float32 // the samples from the next frame on, and the features yet to be written
}

func (m Mel) newSpectrogram(features []float32) *spectrogram {
	s := &spectrogram{Mel: m, bands: m.filterBank(), fft: fourier.NewFFT(m.Span), frame: make([]float64, m.Span), rest: features}
	for i := range m.Span {
		s.hann = append(s.hann, (1-math.Cos(2*math.Pi*float64(i)/float64(m.Span)))/2)
	}
	return s
}

func (s *spectrogram) write(samples []float32) {
	s.pending = append(s.pending, samples...)
	if !s.started && len(s.pending) > s.Span/2 {
		s.pending, s.started = append(mirrored(s.pending[1:][:s.Span/2]), s.pending...), true
	}
	next := s.pending
	for ; len(next) >= s.Span && len(s.rest) > 0; next, s.rest = next[s.Hop:], s.rest[s.Bands:] {
		for i, weight := range s.hann {
			s.frame[i] = weight * float64(next[i])
		}
		s.bins = s.fft.Coefficients(s.bins, s.frame)
		for i, b := range s.bands {
			power := 0.0
			for j, weight := range b.weights {
				x := s.bins[b.first+j]
				power += weight * (real(x)*real(x) + imag(x)*imag(x))
			}
			s.rest[i] = float32(math.Log10(max(power, 1e-10)))
		}
	}
	s.pending = append(s.pending[:0], next...)
}

func mirrored(samples []float32) []float32 {
	samples = slices.Clone(samples)
	slices.Reverse(samples)
	return samples
}

// band is a triangle over some neighbouring bins.
type band struct {
	first   int
	weights []float64
}

// filterBank returns triangles of equal area, evenly spaced on Slaney's mel scale up to 8 kHz.
// That scale is linear up to a knee, and logarithmic from there.
func (m Mel) filterBank() []band {
	const kneeHertz, kneeMels, topHertz = 1000, 15, 8000
	growth := math.Log(6.4) / 27
	corner := func(i int) float64 {
		mels := (kneeMels + math.Log(topHertz/kneeHertz)/growth) * float64(i) / float64(m.Bands+1)
		if mels < kneeMels {
			return mels * kneeHertz / kneeMels
		}
		return kneeHertz * math.Exp(growth*(mels-kneeMels))
	}
	bands, binHertz := make([]band, m.Bands), float64(m.Rate)/float64(m.Span)
	for i := range bands {
		low, peak, high := corner(i), corner(i+1), corner(i+2)
		bands[i].first = int(low/binHertz) + 1
		for bin := bands[i].first; bin <= m.Span/2 && float64(bin)*binHertz < high; bin++ {
			hertz := float64(bin) * binHertz
			bands[i].weights = append(bands[i].weights, min((hertz-low)/(peak-low), (high-hertz)/(high-peak))*2/(high-low))
		}
	}
	return bands
}
