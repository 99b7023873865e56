package pipeline

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/decode"
)

// This file chooses the tokens of one window of a recording.

// window is a sequence whose prompt ends at the start token. The logits there tell the language, and
// whether anyone speaks. The opening is then fed a token at a time, so the encoder runs only once.
type window struct {
	transcript *transcript
	session    *session
	prompt     []int

	// completion is nil until the first logits, and unfed has the rest of the opening.
	completion *completion
	unfed      []int
	// noSpeech is the chance that nobody speaks, and logProb the sum over the tokens so far.
	noSpeech, logProb float64
	truncated         bool
}

// next is [decode.Request.Next].
func (w *window) next(logits []float32) (token int, more bool, err error) {
	t := w.transcript
	if w.completion == nil {
		if slices.Contains(t.opening, detected) {
			t.detectLanguage(logits)
		}
		if w.judged() {
			w.noSpeech = math.Exp(float64(logits[t.noTimestamps-1]) - logSumExp(logits))
		}
		w.unfed = t.opening
		if w.completion, err = w.session.newCompletion(slices.Concat(w.prompt, t.opening)); err != nil {
			return 0, false, err
		}
	}
	if len(w.unfed) > 0 {
		token, w.unfed = w.unfed[0], w.unfed[1:]
		return token, true, nil
	}
	return w.choose(logits)
}

func (w *window) choose(logits []float32) (token int, more bool, err error) {
	c := w.completion
	c.sampler.Penalize(logits)
	c.applyRoles(logits)
	if w.transcript.timed {
		w.transcript.applyTimestampRules(logits, c.sampler.Tokens[c.prompt:])
	}
	if err := c.process(logits, c.sampler.Tokens[:c.prompt], c.sampler.Tokens[c.prompt:]); err != nil {
		return 0, false, err
	}
	if token, err = c.sampler.Choose(logits); err != nil {
		return 0, false, err
	}
	if w.judged() {
		w.logProb += float64(logits[token]) - logSumExp(logits)
	}
	c.last.Tokens++
	ended := slices.Contains(c.tokens.ends, token)
	w.truncated = !ended && c.last.Tokens == c.most
	return token, !ended && !w.truncated, nil
}

// answer returns the tokens that were chosen, without the one that ends them.
func (w *window) answer() []int {
	tokens := w.completion.sampler.Tokens[w.completion.prompt:]
	if w.truncated {
		return tokens
	}
	return tokens[:len(tokens)-1]
}

// judged reports whether the settings may leave a window out as silent.
func (w *window) judged() bool { return w.session.noSpeech < 1 }

func (w *window) silent() bool {
	return w.noSpeech > w.session.noSpeech && w.logProb/float64(w.completion.last.Tokens) < w.session.doubtful
}

// applyTimestampRules leaves the tokens that keep an answer in shape: each text lies between two
// timestamps, and time never runs back.
func (w *speech) applyTimestampRules(logits []float32, answer []int) {
	text, times := logits[:w.noTimestamps+1], logits[w.noTimestamps+1:]
	text[w.noTimestamps] = decode.Forbidden
	n := len(answer)
	afterTime := n > 0 && w.isTimestamp(answer[n-1])
	opened := afterTime && (n == 1 || w.isTimestamp(answer[n-2]))
	switch {
	case n == 0:
		forbidAll(text)
		forbidAll(logits[min(w.latestStart+1, len(logits)):])
	case opened:
		forbidAll(times)
	case afterTime:
		forbidAll(text[:w.tokens.ends[0]])
	}
	for _, token := range slices.Backward(answer) {
		if w.isTimestamp(token) {
			if !afterTime { // A segment takes some time, though the next may start where it ends.
				token++
			}
			forbidAll(logits[len(text):token])
			break
		}
	}
	// The chance of a timestamp is spread over many tokens, so they count as one.
	if logSumExp(times) > float64(slices.Max(text)) {
		forbidAll(text)
	}
}

func forbidAll(logits []float32) {
	for i := range logits {
		logits[i] = decode.Forbidden
	}
}

func logSumExp(logits []float32) float64 {
	top, sum := float64(slices.Max(logits)), 0.0
	if math.IsInf(top, 0) {
		return top
	}
	for _, x := range logits {
		sum += math.Exp(float64(x) - top)
	}
	return top + math.Log(sum)
}
