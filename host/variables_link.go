package host

import (
	"context"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/run/variable"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// modelVariable is a hold on a variable, and its place in a model's function.
type modelVariable struct {
	*variable.Variable
	model string
	slot  *lower.Slot
}

func (m *Model) nameOf(v modelVariable) string {
	if slices.ContainsFunc(m.variables, func(other modelVariable) bool { return other.slot.Name == v.slot.Name && other.model != v.model }) {
		return v.model + "/" + v.slot.Name
	}
	return v.slot.Name
}

// loadVariables returns a slot for each of a job's variables. Jobs of one model share
// the slots, so that a run gives them all one value.
func (m *Model) loadVariables(ctx context.Context, s *source) (map[string]*lower.Slot, error) {
	slots := map[string]*lower.Slot{}
	for _, t := range s.Graph.Initializers {
		if !slices.Contains(s.variables, t.Name) {
			continue
		}
		i := slices.IndexFunc(m.variables, func(v modelVariable) bool { return v.model == s.name && v.slot.Name == t.Name })
		if i < 0 {
			v, err := m.host.variables.Load(ctx, s.name, s.File, t)
			if err != nil {
				return nil, fmt.Errorf("variable %q: %w", t.Name, err)
			}
			i, m.variables = len(m.variables), append(m.variables, modelVariable{v, s.name, &lower.Slot{Name: t.Name}})
		}
		slots[t.Name] = m.variables[i].slot
	}
	for _, name := range s.variables {
		if slots[name] == nil {
			return nil, fmt.Errorf("variables lists %q, which is no initializer of %s%s", name, s.name, largestInitializers(s))
		}
	}
	return slots, nil
}

// largestInitializers is a hint, since a model has too many to list.
func largestInitializers(s *source) string {
	const most = 5
	sorted := slices.Clone(s.Graph.Initializers)
	slices.SortStableFunc(sorted, func(a, b *onnx.Tensor) int { return abi.Layout{Dims: b.Dims}.Len() - abi.Layout{Dims: a.Dims}.Len() })
	names := lists.Map(sorted[:min(most, len(sorted))], func(t *onnx.Tensor) string { return t.Name })
	return fmt.Sprintf("; its largest are %q", names)
}

// pinVariables appends the variables as they are now to a run's arguments.
func (m *Model) pinVariables(ctx context.Context, args []value.Value) ([]value.Value, error) {
	for _, v := range m.variables {
		t, err := v.Pin(ctx)
		if err != nil {
			return args, err
		}
		args = append(args, t)
	}
	return args, nil
}
