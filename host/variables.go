package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/run/variable"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// Variables describes the weights that [ModelConfig.Variables] lets change. In a plan,
// a name that two of its models use becomes MODEL/NAME.
//
// A variable belongs to its model in the config. All that is loaded of that model
// shares it, plans included, for as long as any of that is open.
func (m *Model) Variables() []Port {
	ports := make([]Port, len(m.variables))
	for i, v := range m.variables {
		ports[i] = Port{Name: m.nameOf(v), Type: v.String(), DType: v.DType, Shape: append([]int{}, v.Dims...)}
	}
	return ports
}

// SetVariable replaces a variable with a [wire.Dense] of its dtype and shape, or with
// a [wire.Ragged], which is padded to that shape. [wire.SparseRows] replace only those
// rows. The caller may change or release the value afterwards. An error changes nothing.
//
// Runs that start after it returns see the new value. Those that are under way keep
// the old one to their end.
func (m *Model) SetVariable(ctx context.Context, name string, v wire.Value) error {
	_, err := withVariable(m, name, func(target *variable.Variable) (struct{}, error) { return struct{}{}, target.Set(ctx, v) })
	return err
}

// Variable returns a variable as it is now, without a copy. Release it soon: while
// it is held, an update needs memory for another copy.
func (m *Model) Variable(ctx context.Context, name string) (*tensor.Tensor, error) {
	return withVariable(m, name, func(v *variable.Variable) (*tensor.Tensor, error) {
		t, err := v.Pin(ctx)
		if err != nil {
			return nil, err
		}
		return publish(t).(*tensor.Tensor), nil
	})
}

// VariableRows returns a copy of some rows of a variable.
func (m *Model) VariableRows(ctx context.Context, name string, ids []int64) (wire.SparseRows, error) {
	return withVariable(m, name, func(v *variable.Variable) (wire.SparseRows, error) { return v.Rows(ctx, ids) })
}

// RaggedVariable returns a copy of a variable without its padding. Unless its last
// update was ragged it has none, and every row is as long as the second axis.
func (m *Model) RaggedVariable(ctx context.Context, name string) (wire.Ragged, error) {
	return withVariable(m, name, func(v *variable.Variable) (wire.Ragged, error) { return v.Ragged(ctx) })
}

func withVariable[T any](m *Model, name string, use func(*variable.Variable) (T, error)) (result T, err error) {
	if !m.enter() {
		return result, ErrClosed
	}
	defer m.leave()
	names := lists.Map(m.variables, m.nameOf)
	i := slices.Index(names, name)
	if i < 0 {
		return result, fmt.Errorf("%s: %w: there is no variable %q; the variables are %q", m.name, ErrBadInput, name, names)
	}
	result, err = use(m.variables[i].Variable)
	if _, mismatch := errors.AsType[*variable.Mismatch](err); mismatch {
		err = fmt.Errorf("%s: %w: variable %q: %w", m.name, ErrBadInput, name, err)
	} else if err != nil {
		err = fmt.Errorf("%s: variable %q: %w", m.name, name, err)
	}
	return result, err
}
