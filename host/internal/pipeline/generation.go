package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/decode"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

// This file is the settings of the tasks that generate, and their defaults in generation_config.json.

// none stands for a token or a count that is not given.
const none = -1

// The most stop strings, and the most bytes in one.
const maxStops, maxStopBytes = 64, 1024

type generation struct {
	sampling             decode.Sampling
	seeded               bool
	minTokens, maxTokens length
	stop                 []string
	ignoreEnd            bool
	skipSpecial          bool
	logProbs             int
	chatSettings
	// unbuilt has the checkpoint's defaults that Tenon cannot honour, until the user turns them off.
	unbuilt []string
}

// length is a number of tokens, as transformers has two ways to give it.
type length struct {
	count      int
	withPrompt bool
}

func (l length) after(prompt int) int {
	if l.withPrompt {
		return l.count - prompt
	}
	return l.count
}

// roles are the tokens that a checkpoint gives a part in generating.
type roles struct {
	// first stands for an empty prompt, and start begins the answer of a model that has an encoder.
	first, start                int
	ends                        []int
	forcedFirst, forcedLast     []int
	suppressed, suppressedFirst []int
}

// unbuilt has the keys of generation_config.json that would change an answer and that Tenon lacks,
// each with the value at which it does nothing.
var unbuilt = map[string]string{
	"num_beams": "1", "num_beam_groups": "1", "num_return_sequences": "1", "typical_p": "1", "epsilon_cutoff": "0", "eta_cutoff": "0",
	"encoder_repetition_penalty": "1", "encoder_no_repeat_ngram_size": "0", "penalty_alpha": "0", "guidance_scale": "1", "token_healing": "false",
	"top_h": "off", "bad_words_ids": "off", "force_words_ids": "off", "sequence_bias": "off", "exponential_decay_length_penalty": "off",
	"dola_layers": "off", "watermarking_config": "off", "constraints": "off", "max_time": "off",
}

var samplingSettings = map[string]func(d *decoder, s *generation, v any) error{
	"temperature": func(_ *decoder, s *generation, v any) error { return number(&s.sampling.Temperature, v, 0, 100) },
	"top_p":       func(_ *decoder, s *generation, v any) error { return number(&s.sampling.TopP, v, 0, 1) },
	"min_p":       func(_ *decoder, s *generation, v any) error { return number(&s.sampling.MinP, v, 0, 1) },
	"top_k":       func(_ *decoder, s *generation, v any) error { return count(&s.sampling.TopK, v, 0, math.MaxInt32) },

	"repetition_penalty":   func(_ *decoder, s *generation, v any) error { return number(&s.sampling.Repetition, v, 0.01, 100) },
	"presence_penalty":     func(_ *decoder, s *generation, v any) error { return number(&s.sampling.Presence, v, -2, 2) },
	"frequency_penalty":    func(_ *decoder, s *generation, v any) error { return number(&s.sampling.Frequency, v, -2, 2) },
	"no_repeat_ngram_size": func(d *decoder, s *generation, v any) error { return count(&s.sampling.NoRepeat, v, 0, d.context) },
	"logit_bias":           setBias,
	"seed": func(_ *decoder, s *generation, v any) error {
		var seed int
		err := count(&seed, v, math.MinInt, math.MaxInt)
		s.sampling.Seed, s.seeded = uint64(seed), true
		return err
	},

	"max_tokens": func(_ *decoder, s *generation, v any) error {
		s.maxTokens = length{}
		return count(&s.maxTokens.count, v, 1, math.MaxInt32)
	},
	"min_tokens": func(_ *decoder, s *generation, v any) error {
		s.minTokens = length{}
		return count(&s.minTokens.count, v, 0, math.MaxInt32)
	},
	"stop":                setStop,
	"ignore_eos":          func(_ *decoder, s *generation, v any) error { return flag(&s.ignoreEnd, v) },
	"skip_special_tokens": func(_ *decoder, s *generation, v any) error { return flag(&s.skipSpecial, v) },
	"logprobs":            func(d *decoder, s *generation, v any) error { return count(&s.logProbs, v, 0, d.vocabulary) },
}

// setStop takes one string, or a list.
func setStop(_ *decoder, s *generation, v any) error {
	s.stop = nil
	var err error
	if text, ok := v.(string); ok && text != "[]" && !strings.HasPrefix(strings.ReplaceAll(text, " ", ""), `["`) {
		s.stop = []string{text}
	} else {
		err = structured(&s.stop, v)
	}
	if err != nil || len(s.stop) > maxStops || slices.ContainsFunc(s.stop, func(stop string) bool { return stop == "" || len(stop) > maxStopBytes }) {
		return fmt.Errorf("expected a text of 1 to %d bytes, or a JSON list of up to %d", maxStopBytes, maxStops)
	}
	return nil
}

func setBias(d *decoder, s *generation, v any) error {
	s.sampling.Bias = nil
	err := structured(&s.sampling.Bias, v)
	if err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(s.sampling.Bias)), d.lacks) {
		return fmt.Errorf("expected a number for each of some token ids from 0 to %d", d.vocabulary-1)
	}
	return nil
}

func (d *decoder) lacks(token int) bool { return token < 0 || token >= d.vocabulary }

// change applies one of a decoder's settings.
func (d *decoder) change(s *generation, name string, v any) error {
	if set := samplingSettings[name]; set != nil {
		return set(d, s, v)
	}
	if set := chatSetters[name]; set != nil {
		return set(&s.chatSettings, v)
	}
	if !idle(name, v) {
		return fmt.Errorf("%w: Tenon has only %s", errors.ErrUnsupported, unbuilt[name])
	}
	s.unbuilt = slices.DeleteFunc(slices.Clone(s.unbuilt), func(other string) bool { return other == name })
	return nil
}

func idle(key string, v any) bool {
	text := fmt.Sprint(v)
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		text = fmt.Sprint(x)
	}
	return text == unbuilt[key] || text == "[]" || text == "map[]"
}

func (s *generation) checkBuilt() error {
	if len(s.unbuilt) == 0 {
		return nil
	}
	var off []string
	for _, key := range s.unbuilt {
		off = append(off, key+"="+unbuilt[key])
	}
	return fmt.Errorf("%w: the checkpoint's defaults ask for %s, which Tenon lacks; to do without, set %s",
		errors.ErrUnsupported, strings.Join(s.unbuilt, " and "), strings.Join(off, " and "))
}

// readGenerationConfig sets the defaults. Old checkpoints keep them in config.json.
func (d *decoder) readGenerationConfig() checkpoint.Config {
	m := d.model
	model := m.config.Over(m.config.Object("text_config"))
	c, err := m.folder.Config("generation_config.json")
	if errors.Is(err, fs.ErrNotExist) {
		c, err = model, nil
	}
	m.keep(c, err)

	s := &d.defaults.generation
	*s = generation{sampling: decode.Sampling{TopK: 50, TopP: 1}, skipSpecial: true, logProbs: none}
	s.minTokens, s.maxTokens = length{checkpoint.Get(c, "min_length", 0), true}, length{c.Size("max_length", 0), true}
	keys := map[string]string{"max_new_tokens": "max_tokens", "min_new_tokens": "min_tokens", "stop_strings": "stop"}
	for _, name := range []string{"top_k", "top_p", "min_p", "repetition_penalty", "no_repeat_ngram_size"} {
		keys[name] = name
	}
	if checkpoint.Get(c, "do_sample", false) {
		s.sampling.Temperature, keys["temperature"] = 1, "temperature"
	}
	d.Settings = append(d.Settings, slices.Sorted(maps.Keys(samplingSettings))...)
	for _, key := range c.Keys() {
		v := checkpoint.Get[any](c, key, nil)
		if name := keys[key]; name != "" {
			if err := d.change(s, name, v); err != nil {
				c.Reject(key, strings.TrimPrefix(err.Error(), "expected "))
			}
		} else if unbuilt[key] != "" && !idle(key, v) {
			s.unbuilt, d.Settings = append(s.unbuilt, key), append(d.Settings, key)
		}
	}
	if !slices.Contains(d.Settings, "num_beams") { // People turn it off without looking.
		d.Settings = append(d.Settings, "num_beams")
	}

	ids := c.Over(model)
	d.tokens = roles{
		first: d.token(ids, "bos_token_id"), start: d.token(ids, "decoder_start_token_id"), ends: d.tokenList(ids, "eos_token_id"),
		forcedFirst: d.tokenList(c, "forced_bos_token_id"), forcedLast: d.tokenList(c, "forced_eos_token_id"),
		suppressed: d.tokenList(c, "suppress_tokens"), suppressedFirst: d.tokenList(c, "begin_suppress_tokens"),
	}
	return c
}

// tokenList reads one id or several. One that the model lacks can play no part.
func (d *decoder) tokenList(c checkpoint.Config, key string) (tokens []int) {
	if _, one := checkpoint.Get[any](c, key, nil).(float64); one {
		tokens = []int{checkpoint.Get(c, key, 0)}
	} else {
		tokens = checkpoint.Get[[]int](c, key, nil)
	}
	if tokens = slices.DeleteFunc(tokens, d.lacks); len(tokens) == 0 {
		return nil
	}
	return tokens
}

func (d *decoder) token(c checkpoint.Config, key string) int {
	return append(d.tokenList(c, key), none)[0]
}
