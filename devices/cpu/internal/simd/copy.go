package simd

import "unsafe"

// square is the side of the blocks that a tier transposes.
const square = 8

// T returns g with rows and columns exchanged.
func (g Grid) T() Grid { return Grid{g.Data, g.Col, g.Row} }

// Floats returns the first n elements of a row whose columns lie side by side.
func (g Grid) Floats(row, n int) []float32 { return unsafe.Slice(At[float32](g, row, 0), n) }

// Dense returns a grid with rows of cols elements over data.
func Dense(data []float32, cols int) Grid {
	return Grid{unsafe.Pointer(unsafe.SliceData(data)), cols * Float, Float}
}

// Copy copies elements of four bytes between grids of any strides.
func (tier *Tier) Copy(dst, x Grid, rows, cols int) {
	if dst.Col != Float && dst.Row == Float {
		dst, x, rows, cols = dst.T(), x.T(), cols, rows
	}
	if dst.Col != Float || x.Row != Float || x.Col == Float || min(rows, cols) < square {
		Move[uint32](dst, x, rows, cols)
		return
	}
	wholeRows, wholeCols := rows&^(square-1), cols&^(square-1)
	tier.transpose(dst, x.T(), wholeCols, wholeRows)
	if wholeCols < cols {
		Move[uint32](dst.From(0, wholeCols), x.From(0, wholeCols), wholeRows, cols-wholeCols)
	}
	if wholeRows < rows {
		Move[uint32](dst.From(wholeRows, 0), x.From(wholeRows, 0), rows-wholeRows, cols)
	}
}

// Move copies elements between grids of any strides.
func Move[T any](dst, x Grid, rows, cols int) {
	var element T
	size := int(unsafe.Sizeof(element))
	if cols < square && cols < rows {
		dst, x, rows, cols = dst.T(), x.T(), cols, rows
	}
	for r := range rows {
		to, from := unsafe.Pointer(At[T](dst, r, 0)), unsafe.Pointer(At[T](x, r, 0))
		if dst.Col == size && x.Col == size {
			copy(unsafe.Slice((*T)(to), cols), unsafe.Slice((*T)(from), cols))
			continue
		}
		for c := range cols {
			*(*T)(unsafe.Add(to, c*dst.Col)) = *(*T)(unsafe.Add(from, c*x.Col))
		}
	}
}
