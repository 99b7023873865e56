package kernels

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// blockPanels is integer codes and their scales and zero points, each packed in whole
// panels, as [simd.Blocks] describes.
type blockPanels struct {
	simd.BlockRoutines
	depth, cols, width int
	// There are blocks blocks, each of block rows of weights and words rows of words.
	blocks, block, words int
	codes, scales, zeros panelRows
}

// panelRows is a pack of panels. Either step is 0 if the pack does not vary that way.
type panelRows struct {
	*packs.Pack
	panelStep, rowStep int
}

func (p panelRows) from(panel, row int) simd.Grid {
	return simd.Dense(p.Data[panel*p.panelStep+row*p.rowStep:], p.rowStep)
}

// longestBlock keeps the whole blocks that cover a slice of the depth within the scratch.
const longestBlock = 256

// packBlocks asks for w's packs, or returns nil if routines cannot read it.
func (b *builder) packBlocks(w *blockWeights, operands []abi.Operand) *blockPanels {
	dtype := w.codes.DType
	p := &blockPanels{BlockRoutines: b.tier.Blocks8, depth: w.codes.Dims[0], cols: w.codes.Dims[1], width: b.tier.Panel, block: w.block}
	bits := max(dtype.Bits(), 4)
	if bits == 4 {
		p.BlockRoutines = b.tier.Blocks4
	}
	if p.block >= p.depth { // one row of scales, which serves blocks of any size
		p.block = 64
	}
	if !dtype.IsInteger() || bits > 8 || p.block*bits%32 != 0 || p.block > longestBlock {
		return nil
	}
	p.blocks, p.words = ceilDiv(p.depth, p.block), p.block*bits/32
	p.codes = b.packRows(fmt.Sprint("blocks of ", p.block), operands[0], p.blocks*p.words, p.cols, func(row, col int) uint32 {
		return wordAt(w.codes, row*32/bits, col, bits)
	})
	p.scales = b.packNumbers(operands[1], w.scales, nil, 0)
	p.zeros = b.packNumbers(operands[2], w.zeros, w.zeroValues, float32(signFlip(dtype)))
	return p
}

// wordAt gathers the codes of a column from a row on, made unsigned, in fields of a word.
func wordAt(codes *abi.View, row, col, bits int) (word uint32) {
	place, count := matrixPlace(codes, row, col), min(32/bits, codes.Dims[0]-row)
	if codes.Strides[0] == 1 && count*codes.DType.Bits() == 32 && place*bits%8 == 0 && !codes.DType.IsSigned() {
		return binary.LittleEndian.Uint32(codes.Data[place*bits/8:])
	}
	flip := signFlip(codes.DType)
	for i := range count {
		word |= (codeAt(codes, place+i*codes.Strides[0]) ^ flip) << (i * bits)
	}
	return word
}

// packNumbers asks for a matrix as floats, with an offset added.
func (b *builder) packNumbers(operand abi.Operand, v *abi.View, values numbers, offset float32) panelRows {
	rows, cols := v.Dims[0], v.Dims[1]
	if v.Strides[0] == 0 {
		rows = 1
	}
	if isUniform(v) {
		cols = b.tier.Panel
	}
	p := b.packRows(fmt.Sprint("floats plus ", offset), operand, rows, cols, func(row, col int) uint32 {
		return math.Float32bits(values.at(v, matrixPlace(v, row, min(col, v.Dims[1]-1))) + offset)
	})
	if rows == 1 {
		p.rowStep = 0
	}
	if isUniform(v) {
		p.panelStep = 0
	}
	return p
}

// packRows asks for a matrix of words in whole panels.
func (b *builder) packRows(form string, operand abi.Operand, rows, cols int, word func(row, col int) uint32) panelRows {
	width, panels := b.tier.Panel, ceilDiv(cols, b.tier.Panel)
	pack := b.pack(fmt.Sprint(operand.DType, " as ", form), operand, panels*rows*width, panels, func(data []float32, panel int, _ *scratch) {
		words := abi.Elements[uint32](abi.Bytes(data))[panel*rows*width:]
		for row := range rows {
			for c := range min(width, cols-panel*width) {
				words[row*width+c] = word(row, panel*width+c)
			}
		}
	})
	return panelRows{pack, rows * width, width}
}

func (p *blockPanels) paddedDepth() int { return p.blocks * p.block }

// describe sets b to some blocks of the panel that starts at a column.
func (p *blockPanels) describe(b *simd.Blocks, col, first, count int) {
	panel := col / p.width
	*b = simd.Blocks{
		Codes: p.codes.from(panel, first*p.words), Scales: p.scales.from(panel, first), Zeros: p.zeros.from(panel, first),
		Count: count, Words: p.words,
	}
}

func (p *blockPanels) panel(s *scratch, b block) simd.Grid {
	first := b.row / p.block
	p.describe(&s.blocks[0], b.col, first, ceilDiv(b.row+b.rows, p.block)-first)
	p.Unpack(&s.right[0], &s.blocks[0])
	return simd.Dense(s.right[:], p.width).From(b.row-first*p.block, 0)
}
