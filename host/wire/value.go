package wire

import (
	"fmt"

	"github.com/tenon-runtime/tenon/host/internal/format/kind"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Value is a [Dense], a [Ragged] or a [SparseRows]. Each has a tensor in its field
// Values, and a method Release that releases it.
type Value = kind.Any

// Dense is a whole tensor.
//
//	wire.Dense{Values: t}
type Dense = kind.Dense

// Ragged is rows of different lengths, whose items lie along the first axis of Values.
// Row i is the items from offsets[i] up to offsets[i+1]. Rows can be nested: Offsets has
// a list for each level, the outermost first, which divides the rows of the next.
//
//	wire.Ragged{Offsets: [][]int64{{0, 2, 2, 3}}, Values: abc}         // [[a b] [] [c]]
//	wire.Ragged{Offsets: [][]int64{{0, 2}, {0, 1, 3}}, Values: abc}    // [[[a] [b c]]]
type Ragged = kind.Ragged

// SparseRows is some of the rows of a tensor whose first axis has the size Height.
// Row i of Values is its row IDs[i].
//
//	wire.SparseRows{IDs: []int64{7, 2}, Values: twoRows, Height: 30522}
type SparseRows = kind.SparseRows

// Pad returns a ragged value as dense rows, and a mask of bool that is true where they
// have an item. Each level becomes an axis as long as its longest row, and the padding
// is zeros or empty strings. If a shape is given, the rows have that one, in which -1
// stands for the least size that will do.
func Pad(r Ragged, shape ...int) (rows, mask *tensor.Tensor, err error) {
	if len(shape) == 0 {
		shape = nil
	}
	p, err := kind.NewPadding(r, shape)
	if err != nil {
		return nil, nil, err
	}
	if p.Bytes(tensor.Bool) > MaxBytes {
		return nil, nil, fmt.Errorf("padded to %v, the rows would take more than %s", p.Shape(), storage.FormatSize(MaxBytes))
	}
	if rows, err = p.Rows(); err != nil {
		return nil, nil, err
	}
	if mask, err = p.Mask(); err != nil {
		rows.Release()
		return nil, nil, err
	}
	return rows, mask, nil
}
