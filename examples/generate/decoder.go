package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// The input past+X of each run is the output present+X of the run before.
const past, present = "past_key_values.", "present."

// generate yields up to limit tokens that follow a prompt, each the model's likeliest.
func generate(ctx context.Context, model *host.Model, prompt []int, limit int) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		tokens := make([]int64, len(prompt))
		for i, id := range prompt {
			tokens[i] = int64(id)
		}
		d := &decoder{model: model}
		defer func() { d.outputs.Release() }()
		for range limit {
			token, err := d.next(ctx, tokens)
			if !yield(int(token), err) || err != nil {
				return
			}
			tokens = []int64{token}
		}
	}
}

// decoder is a text so far, as the model's cache of it.
type decoder struct {
	model   *host.Model
	length  int
	outputs tensor.Map // of the last run
}

// next adds tokens to the text, and returns the likeliest one to follow.
func (d *decoder) next(ctx context.Context, tokens []int64) (int64, error) {
	if len(tokens) == 0 {
		return 0, errors.New("the prompt is empty")
	}
	inputs := tensor.Map{}
	defer inputs.Release()
	for _, port := range d.model.Inputs() {
		t, err := d.input(port, tokens)
		if err != nil {
			return 0, err
		}
		inputs[port.Name] = t
	}
	outputs, err := d.model.Run(ctx, inputs)
	if err != nil {
		return 0, err
	}
	d.outputs.Release()
	d.outputs, d.length = outputs, d.length+len(tokens)
	return likeliest(outputs.Tensor("logits"))
}

func (d *decoder) input(port host.Port, tokens []int64) (*tensor.Tensor, error) {
	switch port.Name {
	case "input_ids":
		return tensor.From(tokens, 1, len(tokens))
	case "attention_mask":
		return tensor.From(slices.Repeat([]int64{1}, d.length+len(tokens)), 1, d.length+len(tokens))
	case "use_cache_branch": // of a merged decoder, which has a graph for the prompt and one for the rest
		return tensor.From([]bool{d.length > 0}, 1)
	case "position_ids":
		positions := make([]int64, len(tokens))
		for i := range positions {
			positions[i] = int64(d.length + i)
		}
		return tensor.From(positions, 1, len(tokens))
	}
	entry, isCache := strings.CutPrefix(port.Name, past)
	switch cached := d.outputs.Tensor(present + entry); {
	case !isCache || len(port.Shape) != 4:
		return nil, fmt.Errorf("expected a decoder with a key-value cache, but the model takes %q", port.Name)
	case d.length == 0:
		return tensor.Zeros(port.DType, 1, port.Shape[1], 0, port.Shape[3])
	case cached == nil:
		return nil, fmt.Errorf("the model takes %q, but does not give %q", port.Name, present+entry)
	default:
		return cached.Clone(), nil // which shares the bytes: the cache is never copied
	}
}

// likeliest returns the index of the largest logit for the last token.
func likeliest(logits *tensor.Tensor) (token int64, err error) {
	if logits == nil || len(logits.Shape()) != 3 || logits.Len() == 0 {
		return 0, errors.New(`expected an output "logits" of shape [batch, tokens, vocabulary]`)
	}
	vocabulary := logits.Shape()[2]
	err = tensor.View(logits, func(all []float32) {
		last := all[len(all)-vocabulary:]
		token = int64(slices.Index(last, slices.Max(last)))
	})
	if token < 0 {
		err = errors.New("the model gave NaN")
	}
	return token, err
}
