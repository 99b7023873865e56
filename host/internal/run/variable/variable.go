// Package variable keeps the weights that can change while a model runs.
//
// To a compiled model a variable is one more input, so nothing is folded from it and a
// restarted device has nothing to catch up on. A run pins the variable's current copy
// when it starts, and a copy that anything holds is never written to. A device that has
// memory of its own is sent a copy when a run first needs it, and again when it has changed.
package variable

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/kind"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Variable is a tensor whose dtype and dimensions never change. It is safe for
// concurrent use.
type Variable struct {
	DType abi.DType
	Dims  []int

	budget   *storage.Budget
	updating lock
	spare    atomic.Pointer[spare]

	// These change only with both locks held, so either is enough to read them.
	pinning lock
	current *value.Tensor
	offsets [][]int64 // nil unless the last update was ragged
}

// lock is a mutex whose wait can be cancelled.
type lock chan struct{}

func (l lock) acquire(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l lock) release() { <-l }

// Pin returns a hold on the value as it is now.
func (v *Variable) Pin(ctx context.Context) (*value.Tensor, error) {
	t, _, err := v.pin(ctx)
	return t, err
}

func (v *Variable) pin(ctx context.Context) (*value.Tensor, [][]int64, error) {
	if err := v.pinning.acquire(ctx); err != nil {
		return nil, nil, err
	}
	defer v.pinning.release()
	return v.current.Clone(), v.offsets, nil
}

// Rows returns a copy of some rows.
func (v *Variable) Rows(ctx context.Context, ids []int64) (kind.SparseRows, error) {
	ids = slices.Clone(ids)
	if err := v.checkIDs(ids); err != nil {
		return kind.SparseRows{}, &Mismatch{err}
	}
	t, err := v.Pin(ctx)
	if err != nil {
		return kind.SparseRows{}, err
	}
	defer t.Release()
	rows, err := tensor.Fill(v.DType, append([]int{len(ids)}, v.Dims[1:]...), func(data []byte) error {
		from, size := t.Bytes(), v.rowSize()
		for i, id := range ids {
			copy(data[i*size:][:size], from[int(id)*size:])
		}
		return nil
	})
	return kind.SparseRows{IDs: ids, Values: rows, Height: v.Dims[0]}, err
}

// Ragged returns a copy of the rows, as long as they were if the last update was
// ragged, and otherwise whole.
func (v *Variable) Ragged(ctx context.Context) (kind.Ragged, error) {
	if len(v.Dims) < 2 {
		return kind.Ragged{}, &Mismatch{fmt.Errorf("%v has too few axes to be ragged", v)}
	}
	t, offsets, err := v.pin(ctx)
	if err != nil {
		return kind.Ragged{}, err
	}
	defer t.Release()
	if offsets == nil {
		offsets = [][]int64{make([]int64, v.Dims[0]+1)}
		for row := range offsets[0] {
			offsets[0][row] = int64(row * v.Dims[1])
		}
	}
	if err := kind.CheckWholeBytes(v.DType, v.Dims[len(offsets)+1:]); err != nil {
		return kind.Ragged{}, &Mismatch{err}
	}
	return kind.Strip(t, cloneOffsets(offsets))
}

func (v *Variable) rowSize() int { return v.DType.Size(abi.Layout{Dims: v.Dims[1:]}.Len()) }

func (v *Variable) size() int { return v.DType.Size(abi.Layout{Dims: v.Dims}.Len()) }

func (v *Variable) String() string { return value.Describe(v.DType, v.Dims) }

func cloneOffsets(offsets [][]int64) (clone [][]int64) {
	for _, level := range offsets {
		clone = append(clone, slices.Clone(level))
	}
	return clone
}
