package decode

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
)

// Sampling says how a token is chosen. The steps are in the order of the fields, as in transformers.
type Sampling struct {
	// Bias is added to the logits of some tokens.
	Bias map[int]float32
	// Repetition divides the positive logit, and multiplies the negative, of any token that is in the
	// prompt or the answer. 0 and 1 do nothing.
	Repetition float64
	// Presence is taken once from the logit of a token that is in the answer, and Frequency each time.
	Presence, Frequency float64
	// NoRepeat, if not 0, forbids a run of so many tokens to come twice.
	NoRepeat int

	// Temperature divides the logits. With 0 the likeliest token is taken.
	Temperature float64
	// TopK, if not 0, keeps so many tokens.
	TopK int
	// TopP keeps the fewest tokens whose probabilities add up to it. 1 keeps all.
	TopP float64
	// MinP keeps the tokens that have this share of the likeliest one's probability.
	MinP float64
	Seed uint64
}

// Sampler chooses the tokens of one sequence. It draws once for each, from a stream of its own.
type Sampler struct {
	Sampling
	random *rand.Rand
	// Tokens are the prompt's and the answer's.
	Tokens []int
	// counts has each of them, with the times that it is in the answer.
	counts     map[int]int
	candidates []Candidate
}

// Candidate is a token with its logit, or a number that rises with that.
type Candidate struct {
	Token int
	Score float32
}

// Forbidden is the logit of a token that must not be chosen.
var Forbidden = float32(math.Inf(-1))

// NewSampler returns a sampler for the answer to a prompt.
func NewSampler(settings Sampling, prompt []int) *Sampler {
	s := &Sampler{Sampling: settings, random: rand.New(rand.NewPCG(settings.Seed, 0)), Tokens: slices.Clone(prompt), counts: map[int]int{}}
	for _, token := range prompt {
		s.counts[token] = 0
	}
	return s
}

// Penalize applies the bias and the penalties.
func (s *Sampler) Penalize(logits []float32) {
	for token, bias := range s.Bias {
		logits[token] += bias
	}
	if repetition := float32(cmp.Or(s.Repetition, 1)); repetition != 1 || s.Presence != 0 || s.Frequency != 0 {
		for token, count := range s.counts {
			if logits[token] > 0 {
				logits[token] /= repetition
			} else {
				logits[token] *= repetition
			}
			logits[token] -= float32(float64(min(count, 1))*s.Presence + float64(count)*s.Frequency)
		}
	}
	if n := s.NoRepeat - 1; n >= 0 {
		for i := n; i < len(s.Tokens); i++ {
			if slices.Equal(s.Tokens[i-n:i], s.Tokens[len(s.Tokens)-n:]) {
				logits[s.Tokens[i]] = Forbidden
			}
		}
	}
}

// Choose returns the next token, and notes it for the penalties.
func (s *Sampler) Choose(logits []float32) (int, error) {
	token, top := 0, Forbidden
	for i, x := range logits {
		if !(x <= top) {
			if token, top = i, x; x != x {
				return 0, errors.New("a logit is NaN")
			}
		}
	}
	if top == Forbidden {
		return 0, errors.New("the settings forbid every token")
	}
	if s.Temperature > 0 && !math.IsInf(float64(top), 1) {
		token = s.draw(logits, top)
	}
	s.Tokens = append(s.Tokens, token)
	s.counts[token]++
	return token, nil
}

func (s *Sampler) draw(logits []float32, top float32) int {
	kept := s.candidates[:0]
	if s.TopK > 0 && s.TopK < len(logits) {
		kept = Best(kept, logits, s.TopK)
	} else {
		for token, x := range logits {
			kept = append(kept, Candidate{token, x})
		}
	}
	s.candidates = kept
	for i, c := range kept { // From here on, a score is a share of the likeliest token's probability.
		kept[i].Score = float32(math.Exp(float64(c.Score-top) / s.Temperature))
	}
	if s.TopP < 1 {
		kept = nucleus(kept, s.TopP)
	}
	kept = slices.DeleteFunc(kept, func(c Candidate) bool { return c.Score == 0 || float64(c.Score) < s.MinP })
	point := s.random.Float64() * total(kept)
	for _, c := range kept {
		if point -= float64(c.Score); point < 0 {
			return c.Token
		}
	}
	return kept[len(kept)-1].Token
}

func total(candidates []Candidate) (sum float64) {
	for _, c := range candidates {
		sum += float64(c.Score)
	}
	return sum
}

// nucleus returns the best candidates, as few as make up a share of the total.
func nucleus(candidates []Candidate, share float64) []Candidate {
	whole := total(candidates)
	// Those below this cannot make up the rest even together, so they need no sorting.
	least := (1 - share) * whole / float64(len(candidates))
	candidates = slices.DeleteFunc(candidates, func(c Candidate) bool { return float64(c.Score) < min(least, 1) })
	slices.SortFunc(candidates, byScore)
	left := share * whole
	for i, c := range candidates {
		if left -= float64(c.Score); left <= 0 {
			return candidates[:i+1]
		}
	}
	return candidates
}

func byScore(a, b Candidate) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Token, b.Token))
}

// Best returns the k tokens with the highest logits, best first, in the memory of buffer.
func Best(buffer []Candidate, logits []float32, k int) []Candidate {
	best, floor := buffer[:0], Forbidden
	cut := func() {
		slices.SortFunc(best, byScore)
		best = best[:min(k, len(best))]
	}
	for token := 0; token < len(logits) && k > 0; token++ {
		if logits[token] > floor {
			if best = append(best, Candidate{token, logits[token]}); len(best) == 2*k {
				cut()
				floor = best[k-1].Score
			}
		}
	}
	cut()
	return best
}

// LogSoftmax turns logits into the logarithms of probabilities, in place.
func LogSoftmax(logits []float32) {
	top, sum := float64(slices.Max(logits)), 0.0
	for _, x := range logits {
		sum += math.Exp(float64(x) - top)
	}
	shift := top + math.Log(sum)
	for i, x := range logits {
		logits[i] = float32(float64(x) - shift)
	}
}
