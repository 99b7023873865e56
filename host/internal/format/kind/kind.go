// Package kind has the three kinds of value that package wire sends. Users know them
// by wire's aliases, so their exported fields and methods are public.
package kind

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// MaxLevels bounds the nesting of a ragged value.
const MaxLevels = 16

// Any is a [Dense], a [Ragged] or a [SparseRows].
type Any interface {
	// Release releases the value's tensor.
	Release()
	check() error
}

// Dense is a whole tensor.
type Dense struct{ Values *tensor.Tensor }

// Ragged is rows of different lengths.
type Ragged struct {
	// Offsets has a list for each level, the outermost first.
	Offsets [][]int64
	Values  *tensor.Tensor
}

// SparseRows is some of the rows of a tensor.
type SparseRows struct {
	IDs    []int64
	Values *tensor.Tensor
	Height int
}

// Release releases the values.
func (d Dense) Release() { d.Values.Release() }

// Release releases the values.
func (r Ragged) Release() { r.Values.Release() }

// Release releases the values.
func (s SparseRows) Release() { s.Values.Release() }

// Check says how a value contradicts itself, if it does.
func Check(v Any) error {
	switch v.(type) {
	case Dense, Ragged, SparseRows:
		return v.check()
	}
	return fmt.Errorf("expected a wire.Dense, a wire.Ragged or a wire.SparseRows, got %T", v)
}

func (d Dense) check() error {
	if d.Values == nil {
		return errors.New("the values are nil")
	}
	return nil
}

func (r Ragged) check() error {
	count, err := countRows(r.Values)
	if err != nil {
		return err
	}
	if len(r.Offsets) == 0 || len(r.Offsets) > MaxLevels {
		return fmt.Errorf("expected 1 to %d levels of offsets, got %d", MaxLevels, len(r.Offsets))
	}
	for level, offsets := range slices.Backward(r.Offsets) {
		switch {
		case len(offsets) == 0 || offsets[0] != 0:
			return fmt.Errorf("the offsets of level %d do not start with 0", level)
		case !slices.IsSorted(offsets):
			return fmt.Errorf("the offsets of level %d decrease", level)
		case offsets[len(offsets)-1] != int64(count):
			return fmt.Errorf("the offsets of level %d end at %d, and there are %d items to divide", level, offsets[len(offsets)-1], count)
		}
		count = len(offsets) - 1
	}
	return nil
}

func (s SparseRows) check() error {
	count, err := countRows(s.Values)
	switch {
	case err != nil:
		return err
	case count != len(s.IDs):
		return fmt.Errorf("there are %d row ids for the values %v", len(s.IDs), s.Values)
	}
	return CheckIDs(s.IDs, s.Height)
}

// CheckIDs fails unless each id is that of one of height rows.
func CheckIDs(ids []int64, height int) error {
	if height < 0 {
		return fmt.Errorf("the height %d is negative", height)
	}
	for _, id := range ids {
		if id < 0 || id >= int64(height) {
			return fmt.Errorf("there is no row %d in a height of %d", id, height)
		}
	}
	return nil
}

func countRows(values *tensor.Tensor) (int, error) {
	if err := (Dense{values}).check(); err != nil {
		return 0, err
	}
	if shape := values.Shape(); len(shape) > 0 {
		return shape[0], nil
	}
	return 0, fmt.Errorf("the values %v have no rows", values)
}
