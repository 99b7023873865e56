// Package task runs a checkpoint on Go values: strings and pictures in, plain structs out.
//
//	h, err := host.Open(ctx, host.Config{})
//	e, err := task.NewEmbedder(ctx, h, "hf://sentence-transformers/all-MiniLM-L6-v2")
//	vectors, err := e.Embed(ctx, []string{"A cat sits.", "It rains."})
//
// A target is whatever [host.Host.Load] takes as a checkpoint: a name on the hub, a folder,
// or a model of the config. The options are the host's too. Settings go to every call through
// [host.Defaults], or to one through [host.WithSettings].
//
// Every type is safe for concurrent use, and callers that arrive together share batches.
// Results are in the order of the inputs, and none depends on its neighbours. A text past the
// model's limit is an error that matches [host.ErrTooLong], unless the setting truncate is on,
// and [host.RowError] says which text it was. Offsets count bytes.
package task

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/picture"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// model is what every task has.
type model struct{ loaded *host.Model }

// load returns a task of the checkpoint that target names.
func load[T ~struct{ model }](ctx context.Context, h *host.Host, target, task string, options []host.LoadOption) (*T, error) {
	if h == nil {
		return nil, errors.New("the host is nil")
	}
	loaded, err := h.Load(ctx, target, append(slices.Clip(options), host.ForTask(task))...)
	if err != nil {
		return nil, err
	}
	return Wrap[T](loaded), nil
}

// Wrap returns a checkpoint that is loaded already as one of this package's types, as in
// Wrap[Embedder](m). It must have been loaded for that task. Closing either closes both.
func Wrap[T ~struct{ model }](loaded *host.Model) *T { return &T{model{loaded}} }

// Task describes the checkpoint: its labels, its limit in tokens, its tokenizer and more.
func (m model) Task() *host.Task { return m.loaded.Task() }

// Close frees the model, once the calls that are under way have finished.
func (m model) Close() error { return m.loaded.Close() }

// inputs are a run's tensors of strings.
type inputs map[string][]string

// rows is the input that a call has many of.
type rows struct {
	port  string
	count int
	// at returns a row as the model takes it.
	at func(row int) (string, error)
}

func textRows(texts []string) rows {
	return rows{"text", len(texts), func(row int) (string, error) { return texts[row], nil }}
}

func imageRows(images []image.Image) rows {
	return rows{"image", len(images), func(row int) (string, error) {
		file, err := picture.Encode(images[row])
		return string(file), err
	}}
}

// collect returns a result for each row. It runs the model on some of them at a time, so that
// a long list takes little memory. Every run also gets the shared inputs, and read makes
// results of its outputs, which start at the given row.
func collect[T any](ctx context.Context, m model, r rows, shared inputs, options []host.RunOption, read func(out *outputs, first int) []T) ([]T, error) {
	if m.loaded == nil {
		return nil, errors.New("the task has no model: make it with its New function")
	}
	results, step := make([]T, 0, r.count), pipeline.RowsPerRun(m.Task(), r.port)
	for first := 0; first < r.count; first += step {
		part := make([]string, min(step, r.count-first))
		for i := range part {
			var err error
			if part[i], err = r.at(first + i); err != nil {
				return nil, badRow(first+i, err)
			}
		}
		err := m.run(ctx, r.port, part, shared, options, func(out *outputs) { results = append(results, read(out, first)...) })
		if failed, ok := errors.AsType[*host.RowError](err); ok {
			return nil, badRow(first+failed.Row, failed.Err)
		} else if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func badRow(row int, err error) error {
	return fmt.Errorf("%w: %w", host.ErrBadInput, &host.RowError{Row: row, Err: err})
}

func (m model) run(ctx context.Context, port string, part []string, shared inputs, options []host.RunOption, take func(*outputs)) (err error) {
	in := tensor.Map{}
	defer in.Release()
	add := func(name string, strings []string) {
		if t, failure := tensor.From(strings, len(strings)); failure != nil {
			err = failure
		} else {
			in[name] = t
		}
	}
	add(port, part)
	for name, strings := range shared {
		add(name, strings)
	}
	if err != nil {
		return err
	}
	out := &outputs{rows: len(part)}
	if out.Map, err = m.loaded.Run(ctx, in, options...); err != nil {
		return err
	}
	defer out.Release()
	take(out)
	return out.err
}

// outputs reads a run's tensors, and keeps the first mistake. A config can replace the stage
// that makes them, so they may be anything.
type outputs struct {
	tensor.Map
	rows int
	err  error
}

// column returns an output of count elements, or zeros if it is something else.
func column[T tensor.Element](o *outputs, name string, count int) []T {
	elements, err := tensor.Read[T](o.Map[name])
	if err == nil && len(elements) != count {
		err = fmt.Errorf("expected %d elements, got %d", count, len(elements))
	}
	if err != nil {
		o.err = errors.Join(o.err, fmt.Errorf("the output %q: %w", name, err))
		return make([]T, count)
	}
	return elements
}

func (o *outputs) size(name string) int {
	if t := o.Tensor(name); t != nil {
		return t.Len()
	}
	return 0
}

// matrix returns the rows of an output that has one for each input.
func (o *outputs) matrix(name string) [][]float32 {
	width := max(o.size(name)/o.rows, 1)
	return slices.Collect(slices.Chunk(column[float32](o, name, o.rows*width), width))
}
