package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const defaultMask = "attention_mask"

// Model is what a layout is learnt from.
type Model struct {
	Inputs, Outputs []host.Port
	// Unbatched names inputs that are no batch, though their first axis is free.
	Unbatched []string
	Run       func(context.Context, tensor.Map) (tensor.Map, error)
}

// Learn returns the layout of a model whose rows do not affect each other.
//
// No declaration says which output axes follow the length of a text, nor whether padding
// changes an answer. So Learn tries a short request and a long one, alone and together. If
// the answers differ it logs why, and returns a layout that joins less, or nil.
func Learn(ctx context.Context, m Model, mask string, logger *slog.Logger) (*Layout, error) {
	l := declared(m, cmp.Or(mask, defaultMask))
	switch {
	case len(l.Joined) == 0:
		return nil, errors.New("it cannot be batched, since no input has a free first axis")
	case mask != "" && len(l.Padded) == 0:
		return nil, fmt.Errorf("expected batch.mask to name an input whose first two axes are free, got %q", mask)
	}
	if len(l.Padded) > 0 {
		err := l.try(ctx, m)
		if err == nil || ctx.Err() != nil {
			return l, err
		}
		logger.Warn("only requests of one length will be batched", "reason", err)
		l.Padded, l.trimmed = nil, nil
	}
	err := l.try(ctx, m)
	if errors.Is(err, errRefused) { // it takes only labels, say, or larger images
		err = checkRows(m.Outputs)
	}
	if err != nil && ctx.Err() == nil {
		logger.Warn("requests will not be batched", "reason", err)
		l = nil
	}
	return l, ctx.Err()
}

// checkRows finds an output that could have as many rows as a batch only by chance.
func checkRows(outputs []host.Port) error {
	for _, port := range outputs {
		// Exporters often leave a size of 1 declared for what is the batch.
		if len(port.Shape) > 0 && port.Shape[0] > 1 {
			return fmt.Errorf("the first axis of the output %q is not the batch: it is %s", port.Name, port.Type)
		}
	}
	return nil
}

func declared(m Model, mask string) *Layout {
	l := &Layout{}
	for _, port := range m.Inputs {
		free := func(axis int) bool { return axis < len(port.Shape) && port.Shape[axis] < 0 }
		if port.Optional || port.Shape != nil && !free(0) || slices.Contains(m.Unbatched, port.Name) {
			l.whole = append(l.whole, port.Name)
			continue
		}
		l.Joined = append(l.Joined, port.Name)
		if free(1) {
			l.Padded = append(l.Padded, port.Name)
		}
	}
	if i := slices.Index(l.Padded, mask); i >= 0 {
		l.Padded[0], l.Padded[i] = l.Padded[i], l.Padded[0]
	} else {
		l.Padded = nil
	}
	return l
}

var errRefused = errors.New("made-up inputs were refused")

// trials are the short request and the long one.
var trials = [2]struct {
	length int
	text   string
}{{3, "one"}, {11, "two and three, and then some more than those"}}

// try sets the axes to trim, and fails if a batch gives other answers than its requests alone.
func (l *Layout) try(ctx context.Context, m Model) error {
	// Ones differ from padding, but may be no index that the model takes.
	err := l.tryWith(ctx, m, 1)
	if errors.Is(err, errRefused) {
		err = l.tryWith(ctx, m, 0)
	}
	return err
}

func (l *Layout) tryWith(ctx context.Context, m Model, number float64) (err error) {
	var inputs, alone [len(trials)]tensor.Map
	var fits [len(trials)]Fit
	for i, trial := range trials {
		if inputs[i], err = l.standIn(trial.length, trial.text, number).Inputs(m.Inputs); err == nil {
			defer inputs[i].Release()
			alone[i], err = m.Run(ctx, inputs[i])
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errRefused, err)
		}
		defer alone[i].Release()
		fits[i] = l.Fit(inputs[i])
	}
	l.findTrimmed(alone[0], alone[1], fits[0].Length, fits[1].Length)
	joined, err := l.Join(inputs[:])
	if err != nil {
		return err
	}
	defer joined.Release()
	outputs, err := m.Run(ctx, joined)
	if err != nil {
		return err
	}
	defer outputs.Release()
	together, err := l.Split(outputs, fits[:])
	if err != nil {
		return err
	}
	defer together[0].Release()
	defer together[1].Release()
	for name := range outputs {
		if want, got := alone[0].Tensor(name), together[0].Tensor(name); !alike(want, got) {
			return fmt.Errorf("the output %q is %v alone, and changes in a batch (%v)", name, want, got)
		}
	}
	return nil
}

func (l *Layout) standIn(length int, text string, number float64) StandIn {
	const otherSizes = 2
	s := StandIn{Number: number, Text: text, Shape: func(port host.Port) []int {
		shape := Guess(port, 1, otherSizes)
		if slices.Contains(l.Padded, port.Name) {
			shape[1] = length
		}
		return shape
	}}
	if len(l.Padded) > 0 {
		s.Mask = l.Padded[0]
	}
	return s
}

func (l *Layout) findTrimmed(short, long tensor.Map, shortLength, longLength int) {
	l.trimmed = map[string][]int{}
	for name := range short {
		a, b := short.Tensor(name).Shape(), long.Tensor(name).Shape()
		for axis := 1; axis < min(len(a), len(b)) && len(l.Padded) > 0; axis++ {
			if a[axis] == shortLength && b[axis] == longLength {
				l.trimmed[name] = append(l.trimmed[name], axis)
			}
		}
	}
}

// alike allows floats the rounding of half precision, since kernels depend on sizes.
func alike(a, b *tensor.Tensor) bool {
	if a.String() != b.String() {
		return false
	}
	if !a.DType().IsFloat() {
		return slices.Equal(appendDigest(nil, a), appendDigest(nil, b))
	}
	as, bs := floats(a), floats(b)
	var largest float64
	for _, x := range as {
		if !math.IsNaN(x) && !math.IsInf(x, 0) {
			largest = max(largest, math.Abs(x))
		}
	}
	return slices.EqualFunc(as, bs, func(x, y float64) bool { return cmp.Compare(x, y) == 0 || math.Abs(x-y) <= largest/100 })
}

func floats(t *tensor.Tensor) []float64 {
	wide, _ := t.Convert(tensor.Float64) // floats always convert
	defer wide.Release()
	elements, _ := tensor.Read[float64](wide)
	return elements
}
