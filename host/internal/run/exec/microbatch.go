package exec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile"
	"github.com/tenon-runtime/tenon/host/internal/compile/rows"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// ErrBadInput is wrapped by the errors that come of what a caller passed.
var ErrBadInput = errors.New("bad input")

// Split says how to run a function a few rows at a time.
type Split struct {
	// Rows is the length of each slice but the last.
	Rows int
	// Roles says which of the first arguments are split. The others go whole to every slice.
	Roles  []rows.Role
	Prover *rows.Prover
	// MayBeFixed is set if the function may take no batch but one of Rows rows.
	MayBeFixed bool
	// Inputs are the names to use in errors.
	Inputs []string
	// Check is given the arguments of each slice before it runs.
	Check func([]value.Value) error
	// Unproved is told why a run was not split.
	Unproved func(reason error)
}

// splitIfProved runs a function in slices if that changes no answer, and otherwise whole.
func (r *run) splitIfProved(f *Function, args []value.Value, s *Split) ([]value.Value, error) {
	total, err := s.totalRows(args)
	if err != nil {
		return nil, err
	}
	if total <= s.Rows {
		return r.checkAndRun(f, args, s)
	}
	reason := s.prove(args, total)
	if reason == nil {
		return r.eachSlice(f, args, s, total)
	}
	results, err := r.checkAndRun(f, args, s)
	refused := errors.Is(err, ErrBadInput) && !errors.Is(err, ErrOpFailed) || errors.As(err, new(compile.LoweringError))
	switch {
	case refused && s.MayBeFixed: // then there is no answer but that of the slices
		r.startReport(f)
		return r.eachSlice(f, args, s, total)
	case errors.As(reason, new(rows.RefusedError)) && err != nil:
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w (the run was not split: %s)", err, reason.Error())
	case r.Report != nil:
		r.Report.Unsplit = reason.Error()
	}
	s.Unproved(reason)
	return results, nil
}

func (s *Split) prove(args []value.Value, total int) error {
	last := (total-1)%s.Rows + 1
	outputs, err := s.Prover.Prove(args, s.Roles, rows.Part{Rows: s.Rows}, rows.Part{Rows: last})
	if i := slices.IndexFunc(outputs, func(out rows.Output) bool { return out.DType == value.ListDType }); i >= 0 {
		return fmt.Errorf("the output %q is no tensor", s.Prover.Outputs[i])
	}
	return err
}

func (r *run) checkAndRun(f *Function, args []value.Value, s *Split) ([]value.Value, error) {
	if err := s.Check(args); err != nil {
		return nil, err
	}
	return r.eachStage(f, args)
}

// eachSlice runs a function on slices of the first axis, and joins their results.
func (r *run) eachSlice(f *Function, args []value.Value, s *Split, total int) (results []value.Value, err error) {
	first, err := r.oneSlice(f, args, s, 0, s.Rows)
	defer value.Release(first...)
	if r.Report != nil && err == nil {
		r.Report.MicroBatches = (total + s.Rows - 1) / s.Rows
		r.Report.OutputBytes = r.Report.OutputBytes / s.Rows * total
	}
	if err != nil || r.Report != nil {
		return nil, err
	}
	for i, result := range first { // only an unproved run can fail here
		if t, ok := result.(*value.Tensor); !ok || t.List != nil || len(t.Dims) == 0 || t.Dims[0] != s.Rows {
			return nil, fmt.Errorf("the output %q cannot be joined: a slice of %d rows gives %s", s.Prover.Outputs[i], s.Rows, value.Kind(result))
		}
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
	for i, arg := range args[:len(s.Roles)] {
		if s.Roles[i] == rows.Whole || arg == nil {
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
	for i, role := range s.Roles {
		if t, ok := args[i].(*value.Tensor); ok && role == rows.Joined {
			part, err := t.Rows(from, to)
			if err != nil {
				return nil, fmt.Errorf("%w: %q cannot be split: %w", ErrBadInput, s.Inputs[i], err)
			}
			defer part.Release()
			slice[i] = part
		}
	}
	return r.checkAndRun(f, slice, s)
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
			return fmt.Errorf("the output %q cannot be joined: %w", s.Prover.Outputs[i], err)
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
			return fmt.Errorf("the output %q cannot be joined: expected %v for rows %d to %d, got %s", s.Prover.Outputs[i], into, from, to, value.Kind(results[i]))
		}
		if t.Block != into.Block || t.Offset != into.Offset {
			copy(into.Bytes(), t.Bytes())
		}
		copy(into.Strings, t.Strings)
	}
	return nil
}
