package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const defaultMask = "attention_mask"

// Model is what a layout is made for.
type Model struct {
	Inputs []host.Port
	// Unbatched names inputs that are no batch, though their first axis is free.
	Unbatched []string
	// Prove is [host.Model.ProveBatch].
	Prove func(context.Context, tensor.Map, host.Batch) (map[string][]int, error)
}

// NewLayout returns how a model's requests are joined. If a typical batch cannot be proved to
// keep its requests apart, it logs why, and returns a layout that pads nothing, or nil.
// That only spares requests a useless wait: [Layout.Join] proves each batch.
func NewLayout(ctx context.Context, m Model, mask string, logger *slog.Logger) (*Layout, error) {
	l := declared(m, cmp.Or(mask, defaultMask))
	switch {
	case len(l.Joined) == 0:
		return nil, errors.New("it cannot be batched, since no input has a free first axis")
	case mask != "" && len(l.Padded) == 0:
		return nil, fmt.Errorf("expected batch.mask to name an input whose first two axes are free, got %q", mask)
	}
	const short, long = 19, 23
	if err := l.proveTypical(ctx, m.Inputs, long, long); err != nil {
		logger.Warn("requests will not be batched", "reason", err)
		return nil, ctx.Err()
	}
	if len(l.Padded) == 0 {
		return l, nil
	}
	if err := l.proveTypical(ctx, m.Inputs, short, long); err != nil {
		logger.Warn("only requests of one length will be batched", "reason", err)
		l.Padded = nil
	}
	return l, ctx.Err()
}

func declared(m Model, mask string) *Layout {
	l := &Layout{prove: m.Prove}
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

// proveTypical proves a batch of two rows of the given lengths. Its other sizes are guesses,
// so it finds no fault with a model that refuses them in a single row too.
func (l *Layout) proveTypical(ctx context.Context, ports []host.Port, short, long int) error {
	const typicalSize = 32
	prove := func(fits ...Fit) error {
		joined, err := StandIn{Shape: func(port host.Port) []int {
			if port.Shape == nil {
				port.Shape = []int{-1, -1}
			}
			shape := Guess(port, len(fits), typicalSize)
			if slices.Contains(l.Padded, port.Name) {
				shape[1] = long
			}
			return shape
		}}.Inputs(ports)
		if err != nil {
			return fmt.Errorf("%w: %w", host.ErrBadInput, err)
		}
		defer joined.Release()
		_, err = l.prove(ctx, joined, l.describe(fits))
		return err
	}
	one := Fit{Rows: 1, Length: long}
	err := prove(Fit{Rows: 1, Length: short}, one)
	if errors.Is(err, host.ErrBadInput) && errors.Is(prove(one), host.ErrBadInput) {
		return nil
	}
	return err
}
