package host

import (
	"context"
	"fmt"
	"maps"

	"github.com/tenon-runtime/tenon/host/internal/pipeline"
)

// Task describes what a checkpoint was loaded to do. It has the task's Name and the names of
// its Settings, a classifier's Labels, an embedder's Dimensions and Prompts, and for text the
// Tokenizer and MaxTokens, the most that the model reads. Callers must not change it.
type Task = pipeline.Task

// Settings are a task's settings by name, such as truncate or dimensions. A value is a bool,
// a number or text, and text may spell either of the others.
type Settings map[string]any

// ForTask loads a checkpoint for a task other than the one that it was made for.
func ForTask(name string) LoadOption { return func(o *loadOptions) { o.task = name } }

// Defaults gives settings to every run of a checkpoint.
func Defaults(settings Settings) LoadOption {
	return func(o *loadOptions) { o.settings = o.settings.with(settings) }
}

// WithSettings gives settings to one run of a checkpoint, over those from its load.
func WithSettings(settings Settings) RunOption {
	return func(o *runOptions) { o.settings = o.settings.with(settings) }
}

func (s Settings) with(more Settings) Settings {
	if s == nil {
		return maps.Clone(more)
	}
	maps.Copy(s, more)
	return s
}

// applySettings returns the context through which a run's settings reach the checkpoint's stages.
func (m *Model) applySettings(ctx context.Context, settings Settings) (context.Context, error) {
	if len(settings) == 0 {
		return ctx, nil
	}
	if m.pipeline == nil {
		return nil, fmt.Errorf("%s: %w: only a checkpoint has settings", m.name, ErrBadInput)
	}
	ctx, err := m.pipeline.WithSettings(ctx, settings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %w", m.name, ErrBadInput, err)
	}
	return ctx, nil
}

// Task returns what the model does if it is a checkpoint, and otherwise nil.
func (m *Model) Task() *Task {
	if m == nil || m.pipeline == nil {
		return nil
	}
	return &m.pipeline.Task
}

// RowError is for a run that failed on one of its texts or pictures. Its field Row counts
// from 0, and Err is the cause. Find it with [errors.As].
type RowError = pipeline.RowError

// ErrTooLong is for a text of more tokens than the model reads, unless the setting truncate is on.
var ErrTooLong = pipeline.ErrTooLong
