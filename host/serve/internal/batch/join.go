package batch

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Batch is several requests as one.
type Batch struct {
	// Inputs are the caller's to release.
	Inputs tensor.Map

	fits   []Fit
	padded bool
	// paddedAxes has the axes of each output that are as long as the longest request.
	paddedAxes map[string][]int
}

// Join makes a batch of requests that have one key. It fails unless each is proved to get
// the answer that it would get alone.
func (l *Layout) Join(ctx context.Context, requests []tensor.Map, fits []Fit) (b *Batch, err error) {
	described, joined, parts := l.describe(fits), tensor.Map{}, make([]*tensor.Tensor, len(requests))
	for _, name := range l.Joined {
		for i, inputs := range requests {
			parts[i] = inputs.Tensor(name)
		}
		t, err := Concatenate(parts)
		if err != nil {
			joined.Release()
			return nil, fmt.Errorf("joining %q: %w", name, err)
		}
		joined[name] = t
	}
	for _, name := range l.whole {
		if t := requests[0].Tensor(name); t != nil {
			joined[name] = t.Clone()
		}
	}
	b = &Batch{Inputs: joined, fits: fits, padded: len(described.Padded) > 0}
	if b.paddedAxes, err = l.prove(ctx, joined, described); err != nil {
		joined.Release()
		return nil, err
	}
	return b, nil
}

// describe says what joining does to these requests. Those of one length get no padding.
func (l *Layout) describe(fits []Fit) host.Batch {
	b := host.Batch{Joined: l.Joined}
	for _, fit := range fits {
		b.Requests = append(b.Requests, host.BatchRequest{Rows: fit.Rows, Length: fit.Length})
		if fit.Length != fits[0].Length {
			b.Padded = l.Padded
		}
	}
	return b
}

// Split returns each request's rows of the batch's outputs, without their padding.
func (b *Batch) Split(outputs tensor.Map) (split []tensor.Map, err error) {
	rows := 0
	for _, fit := range b.fits {
		rows, split = rows+fit.Rows, append(split, tensor.Map{})
	}
	for name := range outputs {
		if err := b.splitOutput(name, outputs.Tensor(name), rows, split); err != nil {
			for _, part := range split {
				part.Release()
			}
			return nil, fmt.Errorf("the output %q: %w", name, err)
		}
	}
	return split, nil
}

func (b *Batch) splitOutput(name string, t *tensor.Tensor, rows int, split []tensor.Map) error {
	shape := t.Shape()
	if len(shape) == 0 || shape[0] != rows {
		return fmt.Errorf("%d rows gave %v, whose first axis is not the batch", rows, t)
	}
	from, err := newCutter(t)
	for i := 0; i < len(b.fits) && err == nil; i++ {
		shape[0] = b.fits[i].Rows
		for _, axis := range b.paddedAxes[name] {
			shape[axis] = b.fits[i].Length
		}
		var part *tensor.Tensor
		if part, err = from.next(shape); err == nil {
			split[i][name] = part
		}
		// The proof takes it that 0 times padding is 0, which is not so of NaN or infinity.
		if err == nil && b.padded && hasNaN(part) {
			err = errors.New("it has a NaN, which may come from the padding")
		}
	}
	return err
}

func hasNaN(t *tensor.Tensor) bool {
	if !t.DType().IsFloat() {
		return false
	}
	elements, err := readAs[float32](t, tensor.Float32)
	return err != nil || slices.ContainsFunc(elements, func(x float32) bool { return math.IsNaN(float64(x)) })
}
