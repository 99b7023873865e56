package exec

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/rows"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// ErrBadInput is wrapped by the errors that come of what a caller passed.
var ErrBadInput = errors.New("bad input")

// Split says how to run a function a few rows at a time.
type Split struct {
	// Rows is the length of each slice but the last.
	Rows int
	// Batched says which arguments are split. The others go whole to every slice.
	Batched []bool
	// FixedRows is set if the model takes only one size of batch.
	FixedRows bool
	// Inputs and Outputs are the names to use in errors.
	Inputs, Outputs []string
	// Check is given the arguments of each slice before it runs.
	Check func([]value.Value) error

	// probed is set once a slice of another length has found no fault. Trying one for every
	// run could cost each a trap, or a lowering that fails.
	probed atomic.Bool
}

// eachSlice is call in slices of the first axis, whose results it joins.
func (r *run) eachSlice(f *Function, args []value.Value, s *Split) (results []value.Value, err error) {
	total, err := s.totalRows(args)
	if err != nil {
		return nil, err
	}
	if total <= s.Rows {
		if err := s.Check(args); err != nil {
			return nil, err
		}
		return r.eachStage(f, args)
	}
	trace := &rows.Trace{Fixed: s.FixedRows}
	r.trace = trace
	first, err := r.oneSlice(f, args, s, 0, s.Rows)
	r.trace = nil
	defer value.Release(first...)
	if r.Report != nil && err == nil {
		r.Report.MicroBatches = (total + s.Rows - 1) / s.Rows
		r.Report.OutputBytes = r.Report.OutputBytes / s.Rows * total
	}
	if err != nil || r.Report != nil {
		return nil, err
	}
	if err := r.checkJoinable(f, args, s, first, trace, total); err != nil {
		return nil, err
	}
	joined, err := r.newJoined(f, first, total)
	if err != nil {
		return nil, err
	}
	for from := 0; from < total && err == nil; from += s.Rows {
		err = r.fill(f, args, s, joined, from, min(from+s.Rows, total), first)
		value.Release(first...)
		first = nil
	}
	if err != nil {
		releaseAll(joined)
		return nil, err
	}
	for _, t := range joined {
		results = append(results, t)
	}
	return results, nil
}

func (s *Split) totalRows(args []value.Value) (int, error) {
	total, leader := 0, -1
	for i, arg := range args {
		if !s.Batched[i] || arg == nil {
			continue
		}
		t, ok := arg.(*value.Tensor)
		switch {
		case !ok || len(t.Dims) == 0:
			return 0, fmt.Errorf("%w: %q is %s, which has no rows to split: list it in the plan's unbatched", ErrBadInput, s.Inputs[i], value.Kind(arg))
		case leader < 0:
			total, leader = t.Dims[0], i
		case t.Dims[0] != total:
			return 0, fmt.Errorf("%w: %q has %d rows and %q has %d: list one that is no batch in the plan's unbatched",
				ErrBadInput, s.Inputs[leader], total, s.Inputs[i], t.Dims[0])
		}
	}
	return total, nil
}

func (r *run) oneSlice(f *Function, args []value.Value, s *Split, from, to int) ([]value.Value, error) {
	slice := slices.Clone(args)
	for i, arg := range args {
		if t, ok := arg.(*value.Tensor); ok && s.Batched[i] {
			part, err := t.Rows(from, to)
			if err != nil {
				return nil, fmt.Errorf("%w: %q cannot be split: %w", ErrBadInput, s.Inputs[i], err)
			}
			defer part.Release()
			slice[i] = part
		}
		if r.trace != nil {
			r.trace.Start(slice[i], s.Batched[i])
		}
	}
	if err := s.Check(slice); err != nil {
		return nil, err
	}
	return r.eachStage(f, slice)
}

// newJoined allocates the whole outputs, whose shapes the first slice has shown. It
// leaves room for a slice to run, or concurrent runs could take all of it this way.
func (r *run) newJoined(f *Function, first []value.Value, total int) ([]*value.Tensor, error) {
	like := make([]*value.Tensor, len(first))
	for i, result := range first {
		t := result.(*value.Tensor)
		like[i] = &value.Tensor{DType: t.DType, Dims: append([]int{total}, t.Dims[1:]...)}
	}
	joined, err := newTensors(r.ctx, f.engine.Budget, r.need, like...)
	for _, t := range joined {
		if t.DType == abi.String {
			t.Strings = make([]string, t.Len())
		}
	}
	return joined, err
}

// fill puts a range of rows in the joined outputs. It runs that slice, straight into
// them, unless its results are given.
func (r *run) fill(f *Function, args []value.Value, s *Split, joined []*value.Tensor, from, to int, results []value.Value) (err error) {
	r.into = make([]*value.Tensor, len(joined))
	defer releaseAll(r.into)
	for i, t := range joined {
		if r.into[i], err = t.Rows(from, to); err != nil {
			return fmt.Errorf("the output %q cannot be joined: %w", s.Outputs[i], err)
		}
	}
	if results == nil {
		if results, err = r.oneSlice(f, args, s, from, to); err != nil {
			return fmt.Errorf("rows %d to %d: %w", from, to, err)
		}
		defer value.Release(results...)
	}
	for i, into := range r.into {
		t, ok := results[i].(*value.Tensor)
		if !ok || t.DType != into.DType || !slices.Equal(t.Dims, into.Dims) {
			return fmt.Errorf("the output %q cannot be joined: expected %v for rows %d to %d, got %s", s.Outputs[i], into, from, to, value.Kind(results[i]))
		}
		if t.Block != into.Block || t.Offset != into.Offset {
			copy(into.Bytes(), t.Bytes())
		}
		copy(into.Strings, t.Strings)
	}
	return nil
}
