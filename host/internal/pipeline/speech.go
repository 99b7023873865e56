package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/internal/format/sound"
)

// This file is the settings of transcribe, and Whisper's own keys in generation_config.json.

// detected stands for the token of a language that the model is asked for.
const detected = -2

type transcription struct {
	// language and action are tokens, or none. action says whether to translate.
	language, action int
	// hint is the tokens of the setting prompt.
	hint                    []int
	timestamps, conditioned bool
	// A window is left out if the chance that it has no speech is above noSpeech, and the mean
	// log-probability of its tokens is below doubtful.
	noSpeech, doubtful float64
}

// speech is what a checkpoint says of how to transcribe.
type speech struct {
	*decoder
	mel sound.Mel
	// window is the frames that the encoder takes.
	window int

	// languages and actions have tokens by name. A model that knows only English has neither.
	languages, actions map[string]int
	englishOnly        bool
	// forced follows the start token, unless the language or the action is set.
	forced []int
	// previous starts the text that comes before a window. noTimestamps asks for none, and the
	// timestamps follow it in the vocabulary.
	previous, noTimestamps int
	// latestStart is the last timestamp that a window may start with.
	latestStart int
}

var speechSettings = map[string]func(w *speech, s *transcription, v any) error{
	"language": setLanguage, "task": setAction, "prompt": setHint,

	"timestamps":               func(_ *speech, s *transcription, v any) error { return flag(&s.timestamps, v) },
	"condition_on_prev_tokens": func(_ *speech, s *transcription, v any) error { return flag(&s.conditioned, v) },
	"no_speech_threshold":      func(_ *speech, s *transcription, v any) error { return number(&s.noSpeech, v, 0, 1) },
	"logprob_threshold":        func(_ *speech, s *transcription, v any) error { return number(&s.doubtful, v, -100, 0) },
}

// sharedSettings are those of generate that transcribe has too.
var sharedSettings = []string{
	"temperature", "top_k", "top_p", "min_p", "seed", "repetition_penalty", "no_repeat_ngram_size", "logit_bias", "max_tokens", "min_tokens",
}

func setLanguage(w *speech, s *transcription, v any) error {
	name, _ := v.(string)
	code := languageCode(name)
	token, known := w.languages[code]
	switch {
	case w.englishOnly && (code == "en" || code == "auto"):
	case w.englishOnly:
		return errors.New("expected en, since the model knows only English")
	case len(w.languages) == 0:
		return errors.New("expected none, since generation_config.json has no lang_to_id")
	case code == "auto":
		s.language = detected
	case known:
		s.language = token
	default:
		return fmt.Errorf("expected auto, or one of %s", strings.Join(slices.Sorted(maps.Keys(w.languages)), " "))
	}
	return nil
}

func setAction(w *speech, s *transcription, v any) error {
	name, _ := v.(string)
	token, known := w.actions[name]
	switch {
	case known:
		s.action = token
	case len(w.actions) > 0:
		return fmt.Errorf("expected %s", strings.Join(slices.Sorted(maps.Keys(w.actions)), " or "))
	case name != "transcribe":
		return errors.New("expected transcribe, since the model has no other")
	}
	return nil
}

func setHint(w *speech, s *transcription, v any) error {
	var hint string
	if err := text(&hint, v); err != nil {
		return err
	}
	s.hint = nil
	if hint = strings.TrimSpace(hint); hint == "" {
		return nil
	}
	for _, token := range w.Tokenizer.Plain().Tokenize(" " + hint) {
		s.hint = append(s.hint, token.ID)
	}
	switch {
	case w.previous == none:
		return errors.New("expected none, since the model has no token to start one with")
	case len(s.hint) > w.mostBefore():
		return fmt.Errorf("%w: it has %d tokens; expected at most %d", ErrTooLong, len(s.hint), w.mostBefore())
	case slices.ContainsFunc(s.hint, w.isTimestamp):
		return errors.New("expected text without timestamps")
	}
	return nil
}

// mostBefore is the most tokens of text that come before a window.
func (w *speech) mostBefore() int { return w.context/2 - 1 }

func (w *speech) isTimestamp(token int) bool { return token > w.noTimestamps }

func (p *Pipeline) readSpeech() *speech {
	d := p.readDecoder()
	if classes := p.model.classes(); len(classes) > 0 && classes[0] != "WhisperModel" {
		p.model.needs(p.Name, "ForConditionalGeneration")
	}
	w := &speech{decoder: d, window: framesPerKey * p.MaxTokens}
	w.mel, p.MaxTokens = p.model.readMel(w.window), d.context
	w.readTokens(d.config)

	c, s := d.config, &p.defaults
	s.transcription = transcription{language: none, action: none, noSpeech: 1, doubtful: math.Inf(1)}
	// Whisper's generate samples only when its caller asks, and leaves the prompt out of max_length.
	s.sampling.Temperature, s.maxTokens.withPrompt = 0, false
	for key, name := range map[string]string{
		"language": "language", "task": "task", "return_timestamps": "timestamps", "condition_on_prev_tokens": "condition_on_prev_tokens",
		"no_speech_threshold": "no_speech_threshold", "logprob_threshold": "logprob_threshold",
	} {
		if c.Has(key) {
			if err := speechSettings[name](w, &s.transcription, checkpoint.Get[any](c, key, nil)); err != nil {
				c.Reject(key, strings.TrimPrefix(err.Error(), "expected "))
			}
		}
	}
	c.Only("stop_strings", "a transcript has none", "[]")
	c.Only("force_unique_generate_call", "Tenon reads a recording to its end", "false")
	c.Only("_detect_timestamp_from_logprob", "Tenon has Whisper's usual rules for timestamps", "true")
	p.Settings = slices.DeleteFunc(p.Settings, func(name string) bool { return unbuilt[name] == "" && !slices.Contains(sharedSettings, name) })
	p.Settings = append(slices.Sorted(maps.Keys(speechSettings)), p.Settings...)
	return w
}

func (w *speech) readTokens(c checkpoint.Config) {
	special := func(key, piece string) int {
		if id, ok := w.Tokenizer.ID(piece); ok && !c.Has(key) && !w.lacks(id) {
			return id
		}
		return w.token(c, key)
	}
	w.previous, w.noTimestamps = special("prev_sot_token_id", "<|startofprev|>"), special("no_timestamps_token_id", "<|notimestamps|>")
	if w.tokens.ends == nil {
		c.Reject("eos_token_id", "a token")
	} else if w.noTimestamps <= w.tokens.ends[0] || w.lacks(w.noTimestamps+1) {
		c.Reject("no_timestamps_token_id", "the token between the special ones and the timestamps")
	}
	w.latestStart = w.noTimestamps + 1 + min(max(checkpoint.Get(c, "max_initial_timestamp_index", w.vocabulary), 0), w.vocabulary)

	if w.englishOnly = !checkpoint.Get(c, "is_multilingual", true); !w.englishOnly {
		w.languages, w.actions = w.tokensByName(c, "lang_to_id"), w.tokensByName(c, "task_to_id")
	}
	if !c.Has("forced_decoder_ids") {
		c = w.model.config
	}
	for i, pair := range checkpoint.Get[[][2]*int](c, "forced_decoder_ids", nil) {
		switch {
		case pair[0] == nil || *pair[0] != i+1 || pair[1] != nil && w.lacks(*pair[1]) || i > 2:
			c.Reject("forced_decoder_ids", "a token or null for each position from 1 to at most 3")
		case pair[1] == nil && i == 0 && len(w.languages) > 0:
			w.forced = append(w.forced, detected)
		case pair[1] != nil && *pair[1] != w.noTimestamps:
			w.forced = append(w.forced, *pair[1])
		}
	}
	if w.forced == nil && len(w.languages) > 0 {
		w.forced = []int{detected}
	}
}

func (w *speech) tokensByName(c checkpoint.Config, key string) map[string]int {
	tokens := map[string]int{}
	for piece, token := range checkpoint.Get[map[string]int](c, key, nil) {
		if tokens[strings.Trim(piece, "<|>")] = token; w.lacks(token) {
			c.Reject(key, "a table of tokens")
		}
	}
	return tokens
}

// opening returns the tokens that follow the start token: the language, which may be [detected], and the action.
func (w *speech) opening(s *transcription) []int {
	if s.language == none && s.action == none {
		return slices.Clone(w.forced)
	}
	language, action := s.language, s.action
	if language == none && len(w.languages) > 0 {
		language = detected
	}
	if token, ok := w.actions["transcribe"]; ok && action == none {
		action = token
	}
	return slices.DeleteFunc([]int{language, action}, func(token int) bool { return token == none })
}
