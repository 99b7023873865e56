package variable

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/format/kind"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Mismatch says that what was given or asked for does not suit the variable.
type Mismatch struct{ error }

func (m *Mismatch) Unwrap() error { return m.error }

// change is an update that has been checked, so applying it cannot fail.
type change struct {
	values *value.Tensor
	// whole is set if the values replace the variable. Otherwise they are the rows of ids.
	whole   bool
	ids     []int64
	offsets [][]int64
}

// changeTo returns a change that holds its values, and shares no slice with the caller.
func (v *Variable) changeTo(given kind.Any) (c change, err error) {
	if err := kind.Check(given); err != nil {
		return c, &Mismatch{err}
	}
	shape := v.Dims
	switch given := given.(type) {
	case kind.Dense:
		c.whole = true
		c.values, err = (*value.Handle)(given.Values).Pin()
	case kind.Ragged:
		c.whole, c.offsets = true, cloneOffsets(given.Offsets)
		if c.values, err = v.pad(given); err != nil {
			return c, err
		}
	case kind.SparseRows:
		c.ids = slices.Clone(given.IDs)
		if err = v.checkIDs(c.ids); err != nil {
			break
		}
		if given.Height != v.Dims[0] {
			err = fmt.Errorf("expected rows of %v, got rows of a height of %d", v, given.Height)
			break
		}
		shape = append([]int{len(c.ids)}, v.Dims[1:]...)
		c.values, err = (*value.Handle)(given.Values).Pin()
	}
	if err == nil && (c.values.DType != v.DType || !slices.Equal(c.values.Dims, shape)) {
		c.values.Release()
		err = fmt.Errorf("expected %s, got %v", value.Describe(v.DType, shape), c.values)
	}
	if err != nil {
		return c, &Mismatch{err}
	}
	return c, nil
}

func (v *Variable) pad(r kind.Ragged) (*value.Tensor, error) {
	padding, err := kind.NewPadding(r, append([]int{}, v.Dims...))
	if err == nil && r.Values.DType() != v.DType {
		err = fmt.Errorf("expected items of %v, got %v", v.DType, r.Values)
	}
	if err != nil {
		return nil, &Mismatch{err}
	}
	rows, err := padding.Rows()
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	return (*value.Handle)(rows).Pin()
}

// checkIDs refuses an id that is there twice. Of two updates to a row, some would
// expect the last and some the sum. It also bounds any rows by the variable's size.
func (v *Variable) checkIDs(ids []int64) error {
	if len(v.Dims) == 0 {
		return fmt.Errorf("%v has no rows", v)
	}
	if err := kind.CheckIDs(ids, v.Dims[0]); err != nil {
		return err
	}
	sorted := slices.Sorted(slices.Values(ids))
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return fmt.Errorf("row %d is listed twice", sorted[i])
		}
	}
	return kind.CheckWholeBytes(v.DType, v.Dims[1:])
}

func (v *Variable) apply(c change, to *value.Tensor) {
	to.Resident.(*residents).outdate()
	from, data := c.values.Bytes(), to.Bytes()
	if c.whole {
		copy(data, from)
		return
	}
	size := v.rowSize()
	for i, id := range c.ids {
		copy(data[int(id)*size:][:size], from[i*size:])
	}
}
