package architecture

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This file is rotary embeddings, and the ways of stretching them over a longer context.

// rope is the settings of one kind of layer.
type rope struct {
	checkpoint.Config
	theta float64
	// frequencies has one angle for each pair of a head's features, and gain scales their cosines and sines.
	frequencies []float32
	gain        float64
}

// rotary returns a function that turns heads, as [tokens, heads, size], by angles that grow with
// the position. own has the settings, and theta is the base if it names none.
func (s scope) rotary(size int, own checkpoint.Config, theta float64) func(graph.Value) graph.Value {
	r := &rope{Config: own, theta: checkpoint.Get(own, "rope_theta", theta), gain: 1}
	turned := int(float64(size) * checkpoint.Get(own, "partial_rotary_factor", checkpoint.Get(s.config, "partial_rotary_factor", 1.0)))
	if turned < 2 || turned > size {
		own.Reject("partial_rotary_factor", "a share of each head")
		turned = size
	}
	for i := 0; i+1 < turned; i += 2 { // Rounded where torch rounds, since a late position multiplies any difference.
		r.frequencies = append(r.frequencies, 1/float32(math.Pow(r.theta, float64(float32(i)/float32(turned)))))
	}
	if s.gguf != nil && r.Has("divisors") { // It is how such a file has Llama 3's scaling.
		r.frequencies = r.divided("divisors")
	}
	angles := s.perToken("position_ids").Cast(tensor.Float32).Reshape(0, 1).Mul(s.stretch(r))
	cos, sin := angles.Apply("Cos"), angles.Apply("Sin")
	if r.gain != 1 {
		cos, sin = cos.Mul(cos.Scalar(r.gain)), sin.Mul(sin.Scalar(r.gain))
	}
	pairing := graph.Attributes{"interleaved": s.gguf != nil && s.gguf.interleaved}
	return func(x graph.Value) graph.Value { return s.Op("tenon::Rotary", pairing, x, cos, sin) }
}

// ropeSettings returns the settings for all layers, or for a kind of layer, wherever a release has kept them.
func ropeSettings(c checkpoint.Config, kind string) checkpoint.Config {
	current := c.Object("rope_parameters")
	if current.Has(kind) {
		current = current.Object(kind)
	}
	if c.Has("rope_scaling") {
		return c.Object("rope_scaling").Over(current)
	}
	return current
}

// stretch returns the frequencies after the scaling that r names.
func (s scope) stretch(r *rope) graph.Value {
	key, longest := "rope_type", s.positions.Count
	if !r.Has(key) {
		key = "type"
	}
	trained := s.config.Size("original_max_position_embeddings", r.Size("original_max_position_embeddings", longest))
	factor := checkpoint.Get(r.Config, "factor", float64(longest)/float64(trained))
	switch kind := checkpoint.Get(r.Config, key, "default"); {
	case kind == "default":
	case kind == "dynamic": // It changes nothing before max_position_embeddings, where the context ends.
	case kind == "linear":
		r.slow(factor, func(int) float64 { return 1 })
	case kind == "llama3":
		low, high := checkpoint.Get(r.Config, "low_freq_factor", 1.0), checkpoint.Get(r.Config, "high_freq_factor", 4.0)
		r.slow(factor, func(i int) float64 {
			return (high - float64(trained)*float64(r.frequencies[i])/(2*math.Pi)) / (high - low)
		})
	case kind == "longrope" || kind == "su" || kind == "yarn" && r.Has("long_factor"):
		return s.longRope(r, factor, trained)
	case kind == "yarn":
		r.yarn(factor, trained)
		s.positions.Count = max(longest, int(min(factor*float64(trained), math.MaxInt32)))
	default:
		r.Refuse(key, "Tenon has default, linear, dynamic, llama3, yarn and longrope")
	}
	return s.floats(r.frequencies)
}

// slow divides each frequency by factor, to a degree from 0 to 1.
func (r *rope) slow(factor float64, degree func(pair int) float64) {
	for i, f := range r.frequencies {
		share := float32(min(max(degree(i), 0), 1))
		r.frequencies[i] = f/float32(factor)*share + f*(1-share)
	}
}

// divided returns the frequencies, each divided by its number in the list under a key.
func (r *rope) divided(key string) []float32 {
	quotients, divisors := slices.Clone(r.frequencies), checkpoint.Get[[]float32](r.Config, key, nil)
	if len(divisors) != len(quotients) {
		r.Reject(key, fmt.Sprintf("%d numbers", len(quotients)))
		return quotients
	}
	for i, divisor := range divisors {
		quotients[i] /= divisor
	}
	return quotients
}

func (r *rope) yarn(factor float64, trained int) {
	pairs := float64(len(r.frequencies))
	pairTurning := func(key string, times float64) float64 { // so many times in the trained context
		return pairs * math.Log(float64(trained)/(2*math.Pi*cmp.Or(checkpoint.Get(r.Config, key, 0.0), times))) / math.Log(r.theta)
	}
	first, last := pairTurning("beta_fast", 32), pairTurning("beta_slow", 1)
	if checkpoint.Get(r.Config, "truncate", true) {
		first, last = math.Floor(first), math.Ceil(last)
	}
	first, last = max(first, 0), min(last, 2*pairs-1)
	r.slow(factor, func(i int) float64 { return (float64(i) - first) / cmp.Or(last-first, 0.001) })

	gain := func(weight float64) float64 { return 1 + 0.1*weight*math.Log(max(factor, 1)) }
	r.gain = gain(1)
	if some, all := checkpoint.Get(r.Config, "mscale", 0.0), checkpoint.Get(r.Config, "mscale_all_dim", 0.0); some != 0 && all != 0 {
		r.gain = gain(some) / gain(all)
	}
	r.gain = checkpoint.Get(r.Config, "attention_factor", r.gain)
}

// longRope has one set of frequencies for sequences that fit in the trained context, and one for
// the others. The input "long" is 1 for each token of those.
func (s scope) longRope(r *rope, factor float64, trained int) graph.Value {
	r.gain = checkpoint.Get(r.Config, "attention_factor", math.Sqrt(1+math.Log(max(factor, 1))/math.Log(float64(trained))))
	both := append(r.divided("short_factor"), r.divided("long_factor")...)
	if s.head != NextToken { // Packed rows have no such input.
		s.positions.Count = trained
		return s.floats(both[:len(r.frequencies)])
	}
	s.positions.Long = trained
	return s.floats(both).Reshape(2, len(r.frequencies)).Apply("Gather", s.perToken("long"))
}

func (b *builder) floats(elements []float32) graph.Value {
	return b.Op("Constant", graph.Attributes{"value_floats": elements})
}
