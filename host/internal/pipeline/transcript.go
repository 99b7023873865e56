package pipeline

import (
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/host/internal/decode"
)

// This file reads one recording, a window at a time. Each window starts where the last whole
// segment of the one before it ended.

// transcript is one recording under way.
type transcript struct {
	*speech
	features []float32
	// length counts the frames that are not padding.
	length int

	// opening follows the start token in every window.
	opening []int
	timed   bool
	// history has the tokens of the hint and of the segments so far, as many as can come before a window.
	history  []int
	segments []Segment
}

func (t *transcript) read(s *session, listen func(index int, segment Segment)) error {
	frames := len(t.features) / t.mel.Bands
	t.opening, t.timed, t.history = t.speech.opening(&s.transcription), s.timestamps || frames > t.window, slices.Clone(s.hint)
	if !t.timed {
		t.opening = append(t.opening, t.noTimestamps)
	}
	if s.hint != nil && slices.Contains(t.opening, detected) { // The hint must not sway the language.
		err := t.run(s, 0, []int{t.tokens.start}, func(logits []float32) (int, bool, error) {
			t.detectLanguage(logits)
			return 0, false, nil
		})
		if err != nil {
			return err
		}
	}
	for at := 0; at < t.length; {
		w := &window{transcript: t, session: s, prompt: append(t.before(s, at), t.tokens.start)}
		if err := t.run(s, at, w.prompt, w.next); err != nil {
			return err
		}
		parts, read := []stretch(nil), min(t.window, frames-at)
		if !w.silent() {
			parts, read = t.split(w.answer(), read, t.length-at, w.truncated)
		}
		for _, part := range parts {
			if segment := t.segment(at, part); segment.Text != "" || segment.Truncated {
				listen(len(t.segments), segment)
				t.segments = append(t.segments, segment)
			}
			t.history = append(t.history, part.tokens...)
		}
		t.history, at = t.history[max(len(t.history)-t.mostBefore(), 0):], at+read
	}
	return nil
}

// run decodes the window that starts at a frame.
func (t *transcript) run(s *session, at int, prompt []int, next func([]float32) (int, bool, error)) error {
	source := t.source(t.features[at*t.mel.Bands:])
	defer source.Inputs.Release()
	return t.scheduler.Run(s.ctx, decode.Request{Prompt: prompt, Priority: s.priority, Source: source, Next: next})
}

// before returns the text that a window is told has come before it.
func (t *transcript) before(s *session, at int) []int {
	const wild = 0.5 // Text that was sampled at this temperature would mislead.
	text := s.hint
	if s.conditioned && (at == 0 || s.sampling.Temperature < wild) {
		text = t.history
	}
	if len(text) == 0 || t.previous == none {
		return nil
	}
	return append([]int{t.previous}, text...)
}

// detectLanguage takes the logits that follow the start token.
func (t *transcript) detectLanguage(logits []float32) {
	best := none
	for _, token := range t.languages {
		if best == none || logits[token] > logits[best] || logits[token] == logits[best] && token < best {
			best = token
		}
	}
	t.opening[0] = best
}

// spoken returns the code of the language, or "" if the model does not say.
func (t *transcript) spoken() string {
	if t.englishOnly {
		return "en"
	}
	const longestCode = 3
	if len(t.opening) > 0 && t.opening[0] != detected {
		if code := strings.Trim(t.Tokenizer.Piece(t.opening[0]), "<|>"); len(code) <= longestCode {
			return code
		}
	}
	return ""
}

// stretch is the tokens of a segment, and its frames within a window.
type stretch struct {
	tokens     []int
	start, end int
	truncated  bool
}

// split cuts a window's tokens between each two timestamps in a row. It returns the frames that are
// done with: all that the window has, or else those before a segment that runs past it.
// left counts the recording's frames from the start of the window.
func (w *speech) split(tokens []int, frames, left int, truncated bool) (parts []stretch, read int) {
	frame := func(token int) int { return max(token-w.noTimestamps-1, 0) * framesPerKey }
	first, last := 0, len(tokens)-1
	for i := range last {
		if w.isTimestamp(tokens[i]) && w.isTimestamp(tokens[i+1]) {
			parts, first = append(parts, stretch{tokens: tokens[first : i+1], start: frame(tokens[first]), end: frame(tokens[i])}), i+1
		}
	}
	switch {
	case parts == nil:
		whole := stretch{tokens: tokens, end: min(frames/framesPerKey*framesPerKey, left), truncated: truncated}
		for _, token := range tokens {
			if frame(token) > 0 {
				whole.end = frame(token)
			}
		}
		return []stretch{whole}, frames
	case w.isTimestamp(tokens[last]) && !w.isTimestamp(tokens[last-1]):
		return append(parts, stretch{tokens[first:], frame(tokens[first]), frame(tokens[last]), truncated}), frames
	case parts[len(parts)-1].end == 0: // The same window again would never end.
		return parts, frames
	}
	return parts, parts[len(parts)-1].end
}

func (t *transcript) segment(at int, s stretch) Segment {
	clock := func(frame int) time.Duration {
		return time.Duration((at+frame)*t.mel.Hop) * time.Second / time.Duration(t.mel.Rate)
	}
	words := slices.DeleteFunc(slices.Clone(s.tokens), func(token int) bool { return t.isTimestamp(token) || t.Tokenizer.IsSpecial(token) })
	return Segment{t.Tokenizer.Decode(words), clock(s.start), clock(s.end), t.spoken(), s.truncated}
}
