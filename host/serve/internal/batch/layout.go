// Package batch joins the inputs of several requests along their first axis, where the model
// is proved to keep them apart, and splits the outputs again. Package schedule calls it.
package batch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/host"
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
	prove  func(context.Context, tensor.Map, host.Batch) (map[string][]int, error)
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
	if len(l.Padded) > 0 && hidesAStart(inputs.Tensor(l.Padded[0])) {
		key = fmt.Append(key, "unpadded ", fit.Length)
	}
	for _, name := range l.whole {
		key = appendDigest(append(key, ';'), inputs.Tensor(name))
	}
	return Fit{Key: string(key), Rows: fit.Rows, Length: max(fit.Length, 0)}
}

// hidesAStart reports whether a mask hides the first token of some row. A causal query there sees
// no key, so its softmax spreads the weights over whatever is there, padding included.
func hidesAStart(mask *tensor.Tensor) bool {
	marks, err := readAs[bool](mask, tensor.Bool)
	if err != nil || len(marks) == 0 {
		return true
	}
	for row := range slices.Chunk(marks, len(marks)/mask.Shape()[0]) {
		if !row[0] {
			return true
		}
	}
	return false
}

func readAs[T tensor.Fixed](t *tensor.Tensor, dtype tensor.DType) ([]T, error) {
	converted, err := t.Convert(dtype)
	if err != nil {
		return nil, err
	}
	defer converted.Release()
	return tensor.Read[T](converted)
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
