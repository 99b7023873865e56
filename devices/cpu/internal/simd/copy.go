package simd

import "unsafe"

// square is the side of the blocks that a tier transposes.
const square = 8

// shortRow is the most elements that take less time to copy than to call for.
const shortRow = 64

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
	if dst.Col == Float && x.Col == Float && tier.copyRows != nil && rows > 0 && cols%tier.Lanes == 0 && cols <= shortRow {
		tier.copyRows(dst, x, rows, cols)
		return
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
	if cols == 3 && dst.Col == size && dst.Row == 3*size && x.Row == size {
		plane := func(col int) []T { return unsafe.Slice(At[T](x, 0, col), rows) }
		interleave(unsafe.Slice((*[3]T)(dst.Data), rows), plane(0), plane(1), plane(2))
		return
	}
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

// interleave makes pixels of three planes, as the first step of most models of pictures does.
func interleave[T any](pixels [][3]T, red, green, blue []T) {
	red, green, blue = red[:len(pixels)], green[:len(pixels)], blue[:len(pixels)]
	for i := range pixels {
		pixel := &pixels[i]
		pixel[0], pixel[1], pixel[2] = red[i], green[i], blue[i]
	}
}
