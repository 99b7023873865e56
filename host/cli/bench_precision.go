package cli

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/element"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// deviation is how far an output is from the one that float32 gives.
type deviation struct {
	// Relative is the norm of the difference, over that of float32's output.
	Relative float64 `json:"relative"`
	Largest  float64 `json:"largest"`
	// Unmatched counts the elements that differ and are not both finite.
	Unmatched int `json:"unmatched,omitempty"`
}

// deviations runs a target as it was loaded and in float32, and compares the numeric outputs.
func (a *app) deviations(ctx context.Context, t *target) (map[string]deviation, error) {
	options, err := a.task.loadOptions()
	if err != nil {
		return nil, err
	}
	exact, err := t.host.Load(ctx, t.name, append(slices.Concat(options, a.device.loadOptions()), host.AtPrecision("float32"))...)
	if err != nil {
		return nil, err
	}
	defer exact.Close()
	var outputs [2]tensor.Map
	for i, model := range []*host.Model{t.model, exact} {
		if outputs[i], err = model.Run(ctx, t.inputs); err != nil {
			return nil, err
		}
		defer outputs[i].Release()
	}
	result := map[string]deviation{}
	for name := range outputs[1] {
		got, want := outputs[0].Tensor(name), outputs[1].Tensor(name)
		if got == nil || want == nil || want.DType() == tensor.String {
			continue
		}
		if result[name], err = deviationOf(got, want); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func deviationOf(got, want *tensor.Tensor) (d deviation, err error) {
	if !slices.Equal(got.Shape(), want.Shape()) {
		return deviation{Unmatched: max(got.Len(), want.Len())}, nil
	}
	var wrong, whole float64
	_, err = element.FirstDifference(got, want, tensor.Float64, func(g, w float64) bool {
		switch {
		case element.Finite(g) && element.Finite(w):
			wrong, whole, d.Largest = math.Hypot(wrong, g-w), math.Hypot(whole, w), max(d.Largest, math.Abs(g-w))
		case !(tolerance{}).agree(g, w):
			d.Unmatched++
		}
		return true
	})
	if wrong > 0 {
		d.Relative = min(wrong/whole, math.MaxFloat64)
	}
	return d, err
}

func (a *app) printDeviations(deviations map[string]deviation) {
	for _, name := range slices.Sorted(maps.Keys(deviations)) {
		d := deviations[name]
		a.stdout.printf("error   %s: %.3g of float32's norm, at most %.3g in an element", printable(name), d.Relative, d.Largest)
		if d.Unmatched > 0 {
			a.stdout.printf(", and %d elements do not match at all", d.Unmatched)
		}
		a.stdout.printf("\n")
	}
}
