package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// settings are what users can choose, at load or for one run. Each task has a few of them.
type settings struct {
	truncate   bool
	prompt     string
	dimensions int
	normalize  bool

	multiLabel bool
	hypothesis string

	// These count tokens: of an answer, of a window, and that two windows share.
	longestAnswer, window, overlap int
}

// apply returns s with some settings changed. A value is of the setting's type, or text that spells one.
func (p *Pipeline) apply(s settings, set map[string]any) (settings, error) {
	if set["prompt"] != nil && set["prompt_name"] != nil {
		return s, errors.New("the settings prompt and prompt_name exclude each other")
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if !slices.Contains(p.Settings, name) {
			return s, fmt.Errorf("%s has no setting %q for this model; it has %q", p.Name, name, p.Settings)
		}
		if err := p.change(&s, name, set[name]); err != nil {
			return s, fmt.Errorf("the setting %s: %w, got %#v", name, err, set[name])
		}
	}
	return s, nil
}

func (p *Pipeline) change(s *settings, name string, v any) (err error) {
	switch name {
	case "truncate":
		s.truncate, err = asFlag(v)
	case "normalize":
		s.normalize, err = asFlag(v)
	case "multi_label":
		s.multiLabel, err = asFlag(v)
	case "dimensions":
		s.dimensions, err = asCount(v, 1, p.Dimensions)
	case "max_answer_len":
		s.longestAnswer, err = asCount(v, 1, p.MaxTokens)
	case "max_seq_len":
		s.window, err = asCount(v, 1, p.MaxTokens)
	case "doc_stride":
		s.overlap, err = asCount(v, 0, p.MaxTokens)
	case "prompt":
		s.prompt, err = asText(v)
	case "prompt_name":
		key, _ := v.(string)
		prompt, ok := p.Prompts[key]
		if !ok {
			return fmt.Errorf("expected one of the checkpoint's %q (the setting prompt takes any text)", slices.Sorted(maps.Keys(p.Prompts)))
		}
		s.prompt = prompt
	case "hypothesis_template":
		if s.hypothesis, err = asText(v); strings.Count(s.hypothesis, labelMark) != 1 {
			return fmt.Errorf("expected text with one %s where the label goes", labelMark)
		}
	}
	return err
}

func asText(v any) (string, error) {
	text, ok := v.(string)
	if !ok {
		return "", errors.New("expected text")
	}
	return text, nil
}

func asFlag(v any) (bool, error) {
	flag, err := strconv.ParseBool(fmt.Sprint(v))
	if err != nil {
		return false, errors.New("expected true or false")
	}
	return flag, nil
}

func asCount(v any, least, most int) (int, error) {
	n, err := strconv.Atoi(fmt.Sprint(v))
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("expected a whole number from %d to %d", least, most)
	}
	return n, nil
}

// settingsKey finds a pipeline's settings in the context of a run.
type settingsKey struct{ *Pipeline }

// WithSettings returns a context under which runs use the given settings in place of those from the load.
func (p *Pipeline) WithSettings(ctx context.Context, set map[string]any) (context.Context, error) {
	s, err := p.apply(p.defaults, set)
	return context.WithValue(ctx, settingsKey{p}, &s), err
}

func (p *Pipeline) settingsOf(ctx context.Context) *settings {
	if s, ok := ctx.Value(settingsKey{p}).(*settings); ok {
		return s
	}
	return &p.defaults
}
