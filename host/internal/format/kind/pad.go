package kind

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Padding is where the items of a ragged value lie in a dense tensor.
type Padding struct {
	ragged Ragged
	// outer is the shape of the mask: the number of rows, and a length for each level.
	outer, item []int
}

// NewPadding fits r to a shape, in which -1 leaves a size to r: the longest row of
// that level. A nil shape leaves them all. Only the levels' sizes can exceed r's own.
func NewPadding(r Ragged, shape []int) (*Padding, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	p := &Padding{ragged: r, outer: []int{len(r.Offsets[0]) - 1}, item: r.Values.Shape()[1:]}
	for _, offsets := range r.Offsets {
		var longest int64
		for i, end := range offsets[1:] {
			longest = max(longest, end-offsets[i])
		}
		p.outer = append(p.outer, int(longest))
	}
	least := p.Shape()
	for level := 1; level < min(len(p.outer), len(shape)); level++ {
		p.outer[level] = max(p.outer[level], shape[level])
	}
	if shape != nil && !slices.EqualFunc(shape, p.Shape(), func(want, size int) bool { return want < 0 || want == size }) {
		return nil, fmt.Errorf("ragged rows that fill the shape %v cannot be padded to %v", least, shape)
	}
	if _, err := abi.Count(p.outer); err != nil {
		return nil, err
	}
	if _, err := value.SizeOf(r.Values.DType(), p.Shape()); err != nil {
		return nil, err
	}
	return p, CheckWholeBytes(r.Values.DType(), p.item)
}

// CheckWholeBytes fails if rows of the given shape would share bytes with their neighbours.
func CheckWholeBytes(dtype tensor.DType, row []int) error {
	if (abi.Layout{Dims: row}).Len()*dtype.Bits()%8 != 0 {
		return fmt.Errorf("a row of %s does not end on a byte", value.Describe(dtype, row))
	}
	return nil
}

// Shape is that of the padded rows.
func (p *Padding) Shape() []int { return slices.Concat(p.outer, p.item) }

// Bytes is the size of the padded rows, and of a mask of the given dtype.
func (p *Padding) Bytes(mask tensor.DType) int {
	items := abi.Layout{Dims: p.outer}.Len()
	return items*p.itemSize() + mask.Size(items)
}

func (p *Padding) itemLen() int  { return abi.Layout{Dims: p.item}.Len() }
func (p *Padding) itemSize() int { return value.Stored(p.ragged.Values.DType()).Size(p.itemLen()) }

// Rows returns the values, padded with zeros or empty strings.
func (p *Padding) Rows() (*tensor.Tensor, error) {
	values, err := (*value.Handle)(p.ragged.Values).Pin()
	if err != nil {
		return nil, err
	}
	defer values.Release()
	rows, err := value.New(values.DType, p.Shape())
	if err != nil {
		return nil, err
	}
	clear(rows.Bytes())
	if rows.DType == tensor.String {
		rows.Strings = make([]string, rows.Len())
	}
	from, to, size, length := values.Bytes(), rows.Bytes(), p.itemSize(), p.itemLen()
	p.eachRun(func(start, end, place int) {
		copy(to[place*size:], from[start*size:end*size])
		if rows.DType == tensor.String {
			copy(rows.Strings[place*length:], values.Strings[start*length:end*length])
		}
	})
	return (*tensor.Tensor)(value.NewHandle(rows)), nil
}

// Mask returns a tensor of bool that is true where Rows has an item.
func (p *Padding) Mask() (*tensor.Tensor, error) {
	return tensor.Fill(tensor.Bool, p.outer, func(mask []byte) error {
		clear(mask)
		p.eachRun(func(start, end, place int) {
			for i := range end - start {
				mask[place+i] = 1
			}
		})
		return nil
	})
}

// Strip undoes padding: it returns the items of rows that the offsets, which must have
// fitted its shape, say are there.
func Strip(rows *value.Tensor, offsets [][]int64) (Ragged, error) {
	rank, innermost := len(offsets)+1, offsets[len(offsets)-1]
	p := &Padding{ragged: Ragged{Offsets: offsets}, outer: rows.Dims[:rank], item: rows.Dims[rank:]}
	if err := CheckWholeBytes(rows.DType, p.item); err != nil {
		return Ragged{}, err
	}
	from, size := rows.Bytes(), rows.DType.Size(p.itemLen())
	values, err := tensor.Fill(rows.DType, append([]int{int(innermost[len(innermost)-1])}, p.item...), func(to []byte) error {
		p.eachRun(func(start, end, place int) { copy(to[start*size:end*size], from[place*size:]) })
		return nil
	})
	return Ragged{Offsets: offsets, Values: values}, err
}

// eachRun visits the innermost rows: the range of the values that each has, and the
// place of its first item among the padded ones.
func (p *Padding) eachRun(visit func(start, end, place int)) {
	var walk func(level, start, end, place int)
	walk = func(level, start, end, place int) {
		if level == len(p.ragged.Offsets) {
			visit(start, end, place)
			return
		}
		offsets := p.ragged.Offsets[level]
		for row := start; row < end; row++ {
			walk(level+1, int(offsets[row]), int(offsets[row+1]), (place+row-start)*p.outer[level+1])
		}
	}
	walk(0, 0, p.outer[0], 0)
}
