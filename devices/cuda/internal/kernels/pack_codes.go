package kernels

import (
	"encoding/binary"
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/internal/blocks"
	"github.com/tenon-runtime/tenon/internal/half"
)

// coding is the one layout to which every quantised format comes, with a section for each array
// of [codes]. So the kernels know no format, and their loads are aligned and side by side.
type coding struct {
	rows, depth, bits int
	// So many weights share their multiples, and so many their units.
	group, block             int
	unit                     abi.DType
	hasOffsets, hasMultiples bool
	zero                     float32
}

// The sections, after those of the planes.
const (
	scaleUnits = len(planeBits) + iota
	offsetUnits
	scaleMultiples
	offsetMultiples
	sections
)

// planeBits are the widths that a code is cut into, from its lowest bits up. It takes those that fit.
var planeBits = [...]int{4, 4, 2, 1}

func (c *coding) runs() int   { return ceilDiv(c.depth, runCodes) }
func (c *coding) blocks() int { return ceilDiv(c.runs()*runCodes, c.block) }

// layout returns how many bytes a row has in each section, and where each starts and the last ends.
func (c *coding) layout() (sizes [sections]int, starts [sections + 1]int) {
	left := c.bits
	for i, width := range planeBits {
		if width <= left {
			sizes[i], left = c.runs()*runCodes*width/8, left-width
		}
	}
	sizes[scaleUnits] = c.unit.Size(c.blocks())
	if c.hasMultiples {
		sizes[scaleMultiples] = c.depth / c.group
	}
	if c.hasOffsets {
		sizes[offsetUnits], sizes[offsetMultiples] = sizes[scaleUnits], sizes[scaleMultiples]
	}
	for i, size := range sizes {
		starts[i+1] = starts[i] + Aligned(c.rows*size)
	}
	return sizes, starts
}

func (c *coding) at(address driver.Address) codes {
	var places [sections]driver.Address
	sizes, starts := c.layout()
	for i, size := range sizes {
		if size > 0 {
			places[i] = address.Plus(starts[i])
		}
	}
	return codes{
		planes: [4]driver.Address(places[:]), units: [2]driver.Address(places[scaleUnits:]), multiples: [2]driver.Address(places[scaleMultiples:]),
		bits: int32(c.bits), wideUnits: flag(c.unit == abi.Float32), zero: c.zero,
		runs: int32(c.runs()), blocks: int32(c.blocks()), blockGroups: dividing(c.block / c.group),
	}
}

// pack has read store a row's codes, a byte for each, and its share of the sections of factors.
func (c *coding) pack(form string, read func(row int, codes []byte, own *[sections][]byte)) *Pack {
	return &Pack{Form: form, Tensor: Tensor{DType: abi.Uint8, Layout: abi.Dense(c.rows, c.depth), coding: c}, Bytes: func() []byte {
		sizes, starts := c.layout()
		packed := make([]byte, starts[sections])
		inParallel(c.rows, func(first, end int) {
			codes := make([]byte, c.runs()*runCodes)
			var own [sections][]byte
			for row := first; row < end; row++ {
				for i, size := range sizes {
					own[i] = packed[starts[i]+row*size:][:size]
				}
				read(row, codes, &own)
				shift := 0
				for i, width := range planeBits {
					if sizes[i] > 0 {
						fillPlane(abi.Elements[uint32](own[i]), codes, width, shift)
						shift += width
					}
				}
			}
		})
		return packed
	}}
}

// fillPlane is the reverse of addPlane in src/codes.cuh.
func fillPlane(plane []uint32, codes []byte, width, shift int) {
	mask := uint32(1<<width-1) * 0x01010101
	for ; len(codes) > 0; plane = plane[width:] {
		for field := 0; field < 8; field += width {
			for i := range width {
				plane[i] |= binary.LittleEndian.Uint32(codes) >> shift & mask << field
				codes = codes[4:]
			}
		}
	}
}

// blockSize is how many elements of a dtype make one block.
func blockSize(format *blocks.Format, dtype abi.DType) int {
	if dtype == abi.Uint8 {
		return format.Bytes
	}
	return format.Elements
}

// packBlocks takes the weights of a QuantizedMatMul or a QuantizedGather.
func packBlocks(name string, w abi.View) *Pack {
	format := blocks.Formats[name]
	size, groups := blockSize(format, w.DType), format.Groups()
	c := &coding{
		rows: w.Dims[0], depth: w.Dims[1] / size * format.Elements, bits: format.Bits, group: format.Group, block: format.Elements,
		unit: abi.Float16, hasOffsets: format.HasOffsets, hasMultiples: groups > 1, zero: float32(format.Zero()),
	}
	return c.pack(name, func(row int, codes []byte, own *[sections][]byte) {
		var b blocks.Block
		bytes, floats := make([]byte, format.Bytes), new([blocks.Run]float32)
		for i := range c.blocks() {
			if first := placeOf(w, row, i*size); w.DType == abi.Uint8 {
				for k := range bytes {
					bytes[k] = w.Data[first+k*w.Strides[1]]
				}
				format.Split(bytes, &b)
			} else {
				for k := range floats {
					floats[k] = floatAt(w, first+k*w.Strides[1])
				}
				format.Encode(floats, &b)
			}
			copy(codes[i*c.block:], b.Codes[:c.block])
			put := func(units, multiples []byte, unit uint16, each []int8) {
				binary.LittleEndian.PutUint16(units[2*i:], unit)
				if c.hasMultiples {
					copy(multiples[i*groups:], abi.Bytes(each[:groups]))
				}
			}
			put(own[scaleUnits], own[scaleMultiples], b.Scale, b.Scales[:])
			if c.hasOffsets {
				put(own[offsetUnits], own[offsetMultiples], b.Offset, b.Offsets[:])
			}
		}
	})
}

func floatAt(w abi.View, place int) float32 {
	switch w.DType {
	case abi.Float16:
		return half.FromFloat16(abi.Elements[uint16](w.Data)[place])
	case abi.BFloat16:
		return half.FromBFloat16(abi.Elements[uint16](w.Data)[place])
	}
	return abi.Elements[float32](w.Data)[place]
}

// packCodes takes the weights of a BlockMatMul. Signed codes are moved up by half their range.
func packCodes(block int, w, scales, zeros abi.View) *Pack {
	bits, moved := w.DType.Bits(), 0
	if w.DType.IsSigned() {
		moved = 1 << (bits - 1)
	}
	first, end := Extent(zeros.Layout)
	c := &coding{rows: w.Dims[1], depth: w.Dims[0], bits: bits, group: runCodes, block: block, unit: abi.Float32, hasOffsets: end-first > 1}
	if block >= c.depth {
		c.block = c.runs() * runCodes
	} else if block%runCodes != 0 {
		c.group = runCodes / 2
	}
	c.zero = floatColumn(zeros, 0)[0] + float32(moved)
	return c.pack(fmt.Sprint("blocks of ", block), func(row int, codes []byte, own *[sections][]byte) {
		for k := range c.depth {
			bit := placeOf(w, k, row) * bits
			codes[k] = w.Data[bit/8]>>(bit%8)&byte(1<<bits-1) ^ byte(moved)
		}
		units := abi.Elements[float32](own[scaleUnits])
		for i := range scales.Dims[0] {
			units[i] = floatAt(scales, placeOf(scales, i, row))
		}
		if c.hasOffsets {
			for i, zero := range floatColumn(zeros, row) {
				abi.Elements[float32](own[offsetUnits])[i] = -(zero + float32(moved)) * units[i]
			}
		}
	})
}

// floatColumn converts a column of a matrix of any numbers.
func floatColumn(matrix abi.View, column int) []float32 {
	floats := make([]float32, matrix.Dims[0])
	matrix.Layout = abi.Layout{Offset: placeOf(matrix, 0, column), Dims: matrix.Dims[:1], Strides: matrix.Strides[:1]}
	out := abi.View{DType: abi.Float32, Data: abi.Bytes(floats), Layout: abi.Dense(len(floats))}
	if err := reference.Run(&abi.Call{Node: &abi.Node{Primitive: abi.Cast{}}, Inputs: []abi.View{matrix}, Outputs: []abi.View{out}}); err != nil {
		panic(err) // Cast takes every dtype of fixed width
	}
	return floats
}
