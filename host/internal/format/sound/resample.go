package sound

import "math"

// The resampler's filter is a sinc under a Kaiser window. It passes 91% of the band that both rates
// have, and takes about 90 dB from what lies past that band.
const (
	zeroCrossings = 64 // on each side
	cutoff        = 0.955
	kaiserBeta    = 9
	// maxPhases bounds the table. A ratio that needs more interpolates between them.
	maxPhases = 1024
)

// filter is the sizes of a polyphase filter that makes `to` samples of every `from`.
type filter struct {
	from, to, phases int
	// band is the share of the input's band that passes, and reach the inputs on each side of an output.
	band  float64
	reach int
}

func newFilter(from, to int) filter {
	common := from
	for rest := to; rest != 0; {
		common, rest = rest, common%rest
	}
	narrower := min(float64(to)/float64(from), 1)
	return filter{from / common, to / common, min(to/common, maxPhases), cutoff * narrower, 2 * int(math.Ceil(zeroCrossings/narrower/2))}
}

func (f filter) memory() int { return 4 * (f.phases + 1) * 2 * f.reach }

// taps returns the weights for an output that lies phase/phases past an input.
func (f filter) taps(phase int) []float32 {
	taps, scale := make([]float32, 2*f.reach), f.band/besselI0(kaiserBeta)
	for i := range taps {
		distance := float64(i+1-f.reach) - float64(phase)/float64(f.phases)
		sinc, edge := 1.0, distance/float64(f.reach)
		if x := math.Pi * f.band * distance; x != 0 {
			sinc = math.Sin(x) / x
		}
		taps[i] = float32(scale * sinc * besselI0(kaiserBeta*math.Sqrt(1-edge*edge)))
	}
	return taps
}

func besselI0(x float64) float64 {
	sum := 1.0
	for k, term := 1.0, 1.0; term > 1e-10*sum; k++ {
		term *= x * x / (4 * k * k)
		sum += term
	}
	return sum
}

// resampler changes the rate of a stream, which has silence before and after it.
type resampler struct {
	filter
	table [][]float32
	take  func([]float32)
	// left counts the outputs to come. The next needs the inputs from the start of pending, and lies
	// offset/to past the one at reach-1.
	left, offset    int
	pending, output []float32
}

func newResampler(f filter, outputs int, take func([]float32)) *resampler {
	return &resampler{filter: f, table: make([][]float32, f.phases+1), take: take, left: outputs, pending: make([]float32, f.reach-1)}
}

func (r *resampler) write(samples []float32) {
	r.pending, r.output = append(r.pending, samples...), r.output[:0]
	inputs := r.pending
	for ; r.left > 0 && len(inputs) >= 2*r.reach; r.left-- {
		phase, rest := r.offset*r.phases/r.to, r.offset*r.phases%r.to
		y := r.convolve(phase, inputs)
		if rest != 0 {
			y += (r.convolve(phase+1, inputs) - y) * float32(rest) / float32(r.to)
		}
		r.output = append(r.output, y)
		inputs, r.offset = inputs[(r.offset+r.from)/r.to:], (r.offset+r.from)%r.to
	}
	r.pending = append(r.pending[:0], inputs...)
	r.take(r.output)
}

func (r *resampler) flush() { r.write(make([]float32, r.reach)) }

func (r *resampler) convolve(phase int, inputs []float32) float32 {
	if r.table[phase] == nil {
		r.table[phase] = r.taps(phase)
	}
	var a, b, c, d float32 // so that no sum waits for the one before
	for taps := r.table[phase]; len(taps) >= 4 && len(inputs) >= 4; taps, inputs = taps[4:], inputs[4:] {
		a, b, c, d = a+taps[0]*inputs[0], b+taps[1]*inputs[1], c+taps[2]*inputs[2], d+taps[3]*inputs[3]
	}
	return a + b + c + d
}
