package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// settings are what users can choose, at load or for one run. Each task has a few of them.
type settings struct {
	truncate   bool
	prompt     string
	dimensions int
	normalize  bool
	rawScores  bool

	multiLabel bool
	hypothesis string

	// These count tokens: of an answer, of a window, and that two windows share.
	longestAnswer, window, overlap int

	generation
	transcription
}

// apply returns s with some settings changed. A value is of the setting's type, or text that spells one.
func (p *Pipeline) apply(s settings, set map[string]any) (settings, error) {
	if set["prompt"] != nil && set["prompt_name"] != nil {
		return s, errors.New("the settings prompt and prompt_name exclude each other")
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if !slices.Contains(p.Settings, name) {
			return s, fmt.Errorf("%s has no setting %q for this model; it has %q%s", p.Name, name, p.Settings, p.suggest(name))
		}
		if err := p.change(&s, name, set[name]); err != nil {
			if long, ok := errors.AsType[inLongValue](err); ok {
				return s, fmt.Errorf("the setting %s: %w", name, long.error)
			}
			return s, fmt.Errorf("the setting %s: %w, got %.200s", name, err, shown(set[name]))
		}
	}
	return s, nil
}

// suggest ends a message with the setting whose name is nearest to a wrong one, if any is near.
func (p *Pipeline) suggest(wrong string) (advice string) {
	wrong = fmt.Sprintf("%.64s", strings.ToLower(wrong))
	least := len(wrong)/2 + 1
	for _, name := range p.Settings {
		if distance := levenshtein.ComputeDistance(wrong, name); distance < least {
			least, advice = distance, fmt.Sprintf(": did you mean %q?", name)
		}
	}
	return advice
}

func (p *Pipeline) change(s *settings, name string, v any) error {
	if set := speechSettings[name]; set != nil && p.speech != nil {
		return set(p.speech, &s.transcription, v)
	}
	switch name {
	case "truncate":
		return flag(&s.truncate, v)
	case "normalize":
		return flag(&s.normalize, v)
	case "raw_scores":
		return flag(&s.rawScores, v)
	case "multi_label":
		return flag(&s.multiLabel, v)
	case "dimensions":
		return count(&s.dimensions, v, 1, p.Dimensions)
	case "max_answer_len":
		return count(&s.longestAnswer, v, 1, p.MaxTokens)
	case "max_seq_len":
		return count(&s.window, v, 1, p.MaxTokens)
	case "doc_stride":
		return count(&s.overlap, v, 0, p.MaxTokens)
	case "prompt":
		return text(&s.prompt, v)
	case "prompt_name":
		key, _ := v.(string)
		if prompt, ok := p.Prompts[key]; ok {
			return text(&s.prompt, prompt)
		}
		if len(p.Prompts) == 0 {
			return inLongValue{errors.New("the checkpoint names no prompts; the setting prompt takes the text itself")}
		}
		return fmt.Errorf("expected one of the checkpoint's %q (the setting prompt takes any text)", slices.Sorted(maps.Keys(p.Prompts)))
	case "hypothesis_template":
		if text(&s.hypothesis, v) != nil || strings.Count(s.hypothesis, labelMark) != 1 {
			return fmt.Errorf("expected text with one %s where the label goes", labelMark)
		}
		return nil
	}
	return p.decoder.change(&s.generation, name, v)
}

// shown writes a value as JSON would, if it can.
func shown(v any) string {
	if spelled, err := json.Marshal(v); err == nil {
		return string(spelled)
	}
	return fmt.Sprint(v)
}

// These each store a value of one kind.

func text(to *string, v any) error {
	var ok bool
	if *to, ok = v.(string); !ok {
		return errors.New("expected text")
	}
	return nil
}

func flag(to *bool, v any) (err error) {
	if *to, err = strconv.ParseBool(fmt.Sprint(v)); err != nil {
		return errors.New("expected true or false")
	}
	return nil
}

func count(to *int, v any, least, most int) (err error) {
	if x, ok := v.(float64); ok { // as JSON has it
		v = strconv.FormatFloat(x, 'f', -1, 64)
	}
	if *to, err = strconv.Atoi(fmt.Sprint(v)); err != nil || *to < least || *to > most {
		return fmt.Errorf("expected a whole number from %d to %d", least, most)
	}
	return nil
}

func number(to *float64, v any, least, most float64) (err error) {
	if *to, err = strconv.ParseFloat(fmt.Sprint(v), 64); err != nil || !(*to >= least && *to <= most) {
		return fmt.Errorf("expected a number from %v to %v", least, most)
	}
	return nil
}

// structured stores a list or a table. Text spells one in JSON.
func structured(to, v any) error {
	spelled, err := asJSON(v)
	if err != nil {
		return err
	}
	return json.Unmarshal(spelled, to)
}

func asJSON(v any) ([]byte, error) {
	switch v := v.(type) {
	case string:
		return []byte(v), nil
	case []byte:
		return v, nil
	}
	return json.Marshal(v)
}

// inLongValue is an error that says where in a value it lies, so the value need not be shown.
type inLongValue struct{ error }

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
