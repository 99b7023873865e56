// Package batch joins the inputs of several requests along their first axis, and
// splits the outputs again.
package batch

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// Layout says how one model's requests are joined. The nil Layout joins none.
type Layout struct {
	// Joined names the inputs whose first axis is the batch. Requests must agree on the
	// values of those in whole.
	Joined []string
	whole  []string
	// Padded names the inputs whose second axis is filled out with zeros, the mask first.
	Padded []string
	// trimmed has the axes of each output that are as long as that one.
	trimmed map[string][]int
}

// Fit says which batches a request can join.
type Fit struct {
	// Key is the same for requests that can be joined. It is empty for one that runs alone.
	Key string
	// Length is that of the padded axis, if there is one.
	Rows, Length int
}

// Fit measures a request. One whose inputs disagree runs alone, for the model to judge.
func (l *Layout) Fit(inputs tensor.Map) Fit {
	alone := Fit{Rows: 1}
	if l == nil {
		return alone
	}
	fit, key := Fit{Rows: -1, Length: -1}, []byte{'.'}
	agree := func(known *int, size int) bool {
		if *known < 0 {
			*known = size
		}
		return *known == size && size > 0
	}
	for _, name := range l.Joined {
		t := inputs.Tensor(name)
		if t == nil {
			return alone
		}
		shape := t.Shape()
		if len(shape) == 0 || !agree(&fit.Rows, shape[0]) {
			return alone
		}
		shape = shape[1:]
		if slices.Contains(l.Padded, name) {
			if len(shape) == 0 || !agree(&fit.Length, shape[0]) {
				return alone
			}
			shape = shape[1:]
		}
		key = fmt.Append(key, t.DType(), shape)
	}
	for _, name := range l.whole {
		key = appendDigest(append(key, ';'), inputs.Tensor(name))
	}
	return Fit{Key: string(key), Rows: fit.Rows, Length: max(fit.Length, 0)}
}

func appendDigest(key []byte, t *tensor.Tensor) []byte {
	if t == nil {
		return key
	}
	digest := sha256.New()
	if texts, err := tensor.Read[string](t); err == nil {
		fmt.Fprintf(digest, "%q", texts)
	} else {
		_ = t.ViewBytes(func(data []byte) error { // a released tensor fails when it is run
			_, err := digest.Write(data)
			return err
		})
	}
	return digest.Sum(fmt.Append(key, t))
}

// Join returns the inputs of a batch, whose requests have one key.
func (l *Layout) Join(requests []tensor.Map) (tensor.Map, error) {
	joined, parts := tensor.Map{}, make([]*tensor.Tensor, len(requests))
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
	return joined, nil
}

// Split returns each request's rows of a batch's outputs, without their padding.
func (l *Layout) Split(outputs tensor.Map, fits []Fit) (split []tensor.Map, err error) {
	var whole Fit
	for _, fit := range fits {
		whole.Rows, whole.Length = whole.Rows+fit.Rows, max(whole.Length, fit.Length)
		split = append(split, tensor.Map{})
	}
	for name, v := range outputs {
		if err := l.splitOutput(name, v, whole, fits, split); err != nil {
			for _, part := range split {
				part.Release()
			}
			return nil, fmt.Errorf("the output %q: %w", name, err)
		}
	}
	return split, nil
}

func (l *Layout) splitOutput(name string, v tensor.Value, whole Fit, fits []Fit, split []tensor.Map) error {
	t, ok := v.(*tensor.Tensor)
	if !ok {
		return fmt.Errorf("%v is not a tensor", v)
	}
	shape := t.Shape()
	if len(shape) == 0 || shape[0] != whole.Rows {
		return fmt.Errorf("%d rows gave %v, whose first axis is not the batch", whole.Rows, t)
	}
	for _, axis := range l.trimmed[name] {
		if axis >= len(shape) || shape[axis] != whole.Length {
			return fmt.Errorf("rows of length %d gave %v, whose axis %d does not follow them", whole.Length, t, axis)
		}
	}
	from, err := newCutter(t)
	for i := 0; i < len(fits) && err == nil; i++ {
		shape[0] = fits[i].Rows
		for _, axis := range l.trimmed[name] {
			shape[axis] = fits[i].Length
		}
		split[i][name], err = from.next(shape)
	}
	return err
}
