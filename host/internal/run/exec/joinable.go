package exec

import (
	"errors"
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile"
	"github.com/tenon-runtime/tenon/host/internal/compile/rows"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// probeRows is few, but not 1, which models often squeeze away.
const probeRows = 2

// checkJoinable returns an error unless the first axis of each result of the first slice
// is the batch. Where the trace cannot tell, the axis must follow a slice of another length.
func (r *run) checkJoinable(f *Function, args []value.Value, s *Split, first []value.Value, trace *rows.Trace, total int) error {
	doubtful := false
	for i, result := range first {
		t, _ := result.(*value.Tensor)
		link := trace.Of(t, 0)
		if !hasRows(result, s.Rows) || link == rows.None {
			return s.notTheBatch(i, s.Rows, result)
		}
		doubtful = doubtful || link == rows.Unknown
	}
	if !doubtful || s.FixedRows || s.Rows == 1 || s.probed.Load() || total%s.Rows != 0 { // a short last slice is probe enough
		return nil
	}
	if err := r.probe(f, args, s, min(probeRows, s.Rows-1)); err != nil {
		return err
	}
	s.probed.Store(true)
	return nil
}

// probe runs the first few rows again, only to see the shapes.
func (r *run) probe(f *Function, args []value.Value, s *Split, count int) error {
	results, err := r.oneSlice(f, args, s, 0, count)
	defer value.Release(results...)
	if errors.Is(err, ErrBadInput) || errors.Is(err, ErrOpFailed) || errors.As(err, new(compile.LoweringError)) || errors.As(err, new(abi.DataError)) {
		return nil // some job takes only one size of batch
	} else if err != nil {
		return fmt.Errorf("rows 0 to %d: %w", count, err)
	}
	for i, result := range results {
		if !hasRows(result, count) {
			return s.notTheBatch(i, count, result)
		}
	}
	return nil
}

func hasRows(v value.Value, count int) bool {
	t, ok := v.(*value.Tensor)
	return ok && t.List == nil && len(t.Dims) > 0 && t.Dims[0] == count
}

func (s *Split) notTheBatch(output, count int, result value.Value) error {
	return fmt.Errorf("the output %q cannot be joined: a slice of %d rows gives %s, whose first axis is not the batch",
		s.Outputs[output], count, value.Kind(result))
}
