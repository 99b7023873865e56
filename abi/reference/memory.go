package reference

import (
	"iter"

	"github.com/tenon-runtime/tenon/abi"
)

// Kernels number the elements of a view in row-major order. This file finds them
// in memory, and reads and writes their codes: their bits, as a uint64.

// blockSize is how many elements are handled at a time, so that the wide copy of
// a large tensor never exists as a whole.
const blockSize = 256

// blocks splits n elements into blocks, and yields the start and length of each.
func blocks(n int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := 0; start < n; start += blockSize {
			if !yield(start, min(blockSize, n-start)) {
				return
			}
		}
	}
}

// locate fills places with where the elements from start on lie in their buffer.
func locate(layout abi.Layout, start int, places []int) {
	if layout.IsDense() {
		for i := range places {
			places[i] = layout.Offset + start + i
		}
		return
	}
	last := len(layout.Dims) - 1
	width, stride := layout.Dims[last], layout.Strides[last]
	for len(places) > 0 {
		place := layout.Offset
		for axis, rest := last, start; rest > 0; axis-- {
			place += rest % layout.Dims[axis] * layout.Strides[axis]
			rest /= layout.Dims[axis]
		}
		row := places[:min(width-start%width, len(places))]
		for i := range row {
			row[i] = place + i*stride
		}
		places, start = places[len(row):], start+len(row)
	}
}

// read fills codes, at most a block, with the elements of view from start on.
func read(view abi.View, start int, codes []uint64) {
	var places [blockSize]int
	locate(view.Layout, start, places[:len(codes)])
	readAt(view, places[:len(codes)], codes)
}

func readAt(view abi.View, places []int, codes []uint64) {
	switch width := view.DType.Bits(); width {
	case 64:
		readWords[uint64](view.Data, places, codes)
	case 32:
		readWords[uint32](view.Data, places, codes)
	case 16:
		readWords[uint16](view.Data, places, codes)
	case 8:
		readWords[uint8](view.Data, places, codes)
	default:
		for i, place := range places {
			bit := place * width
			codes[i] = uint64(view.Data[bit/8]>>(bit%8)) & (1<<width - 1)
		}
	}
}

// write stores the low bits of codes, at most a block, in view from start on.
func write(view abi.View, start int, codes []uint64) {
	places := make([]int, len(codes), blockSize)
	locate(view.Layout, start, places)
	writeAt(view, places, codes)
}

func writeAt(view abi.View, places []int, codes []uint64) {
	switch width := view.DType.Bits(); width {
	case 64:
		writeWords[uint64](view.Data, places, codes)
	case 32:
		writeWords[uint32](view.Data, places, codes)
	case 16:
		writeWords[uint16](view.Data, places, codes)
	case 8:
		writeWords[uint8](view.Data, places, codes)
	default:
		for i, place := range places {
			bit := place * width
			mask := byte(1<<width-1) << (bit % 8)
			view.Data[bit/8] = view.Data[bit/8]&^mask | byte(codes[i])<<(bit%8)&mask
		}
	}
}

type word interface {
	uint8 | uint16 | uint32 | uint64
}

func readWords[W word](data []byte, places []int, codes []uint64) {
	words := abi.Elements[W](data)
	for i, place := range places {
		codes[i] = uint64(words[place])
	}
}

func writeWords[W word](data []byte, places []int, codes []uint64) {
	words := abi.Elements[W](data)
	for i, place := range places {
		words[place] = W(codes[i])
	}
}

// move copies n elements, bit for bit.
func move(dst abi.View, dstStart int, src abi.View, srcStart, n int) {
	if size := src.DType.Bits() / 8; size > 0 && src.IsDense() && dst.IsDense() {
		copy(dst.Data[(dst.Offset+dstStart)*size:], src.Data[(src.Offset+srcStart)*size:][:n*size])
		return
	}
	var codes [blockSize]uint64
	for at, count := range blocks(n) {
		read(src, srcStart+at, codes[:count])
		write(dst, dstStart+at, codes[:count])
	}
}
