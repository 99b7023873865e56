package kernels

import (
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/internal/blocks"
)

// codePanels is weights of a block format, packed as [simd.CodeLayout] describes.
type codePanels struct {
	simd.CodeLayout
	format      *blocks.Format
	pack        *packs.Pack
	depth, cols int
	// flip is the bits that are inverted in each four codes of the pack.
	flip uint32
	// factors counts a group's scale and offset. The rest are sizes in bytes.
	factors                                     int
	runHeader, runBytes, blockBytes, panelBytes int
}

// broadCols is the width of a broad tile.
const broadCols = simd.CodedBreadth * simd.CodedPanel

// packCodes asks for the panels of a quantised primitive's weights. It returns nil unless they
// are a constant of whole blocks.
func (b *builder) packCodes(name string, operand abi.Operand) *codePanels {
	w, ok := b.constant(operand)
	format := blocks.Formats[name]
	if !ok || len(w.Dims) != 2 || format == nil {
		return nil
	}
	size, read := format.Bytes, splitter(format, &w)
	if w.DType != abi.Uint8 {
		size, read = format.Elements, b.encoder(format, &w)
	}
	if w.Dims[1]%size != 0 {
		return nil
	}
	p := newCodePanels(format, w.Dims[1]/size, w.Dims[0])
	if p.Bits == 8 && b.tier.Coded.SignedBytes {
		p.flip = 0x80 * eachByte
	}
	count := ceilDiv(p.cols, simd.CodedPanel)
	p.pack = b.pack(fmt.Sprint(w.DType, " as ", name), operand, count*p.panelBytes/simd.Float, count, func(data []float32, panel int, s *scratch) {
		var block blocks.Block
		for i := range p.depth / format.Elements {
			for col := panel * simd.CodedPanel; col < min((panel+1)*simd.CodedPanel, p.cols); col++ {
				read(s, &block, col, i*size)
				p.put(abi.Bytes(data), col, i, &block)
			}
		}
	})
	return p
}

func newCodePanels(f *blocks.Format, count, cols int) *codePanels {
	p := &codePanels{format: f, depth: count * f.Elements, cols: cols, factors: 1}
	p.CodeLayout = simd.CodeLayout{Bits: f.Bits, Group: f.Group, Multiples: f.Groups() > 1, Offsets: f.HasOffsets}
	if p.Offsets {
		p.factors = 2
	}
	if p.Multiples {
		p.runHeader = simd.Run / p.Group * p.factors * simd.CodedPanel
	}
	p.runBytes = p.runHeader + simd.Run*p.Bits/8*simd.CodedPanel
	p.blockBytes = 2*p.factors*simd.CodedPanel + f.Elements/simd.Run*p.runBytes
	p.panelBytes = count * p.blockBytes
	return p
}

// A blockReader makes the block that starts at an element of the model's weights.
type blockReader func(s *scratch, block *blocks.Block, row, first int)

func matrixGrid(v *abi.View) simd.Grid {
	return simd.Grid{Data: origin(v), Row: v.Strides[0] * width(v.DType), Col: v.Strides[1] * width(v.DType)}
}

func splitter(format *blocks.Format, w *abi.View) blockReader {
	return func(s *scratch, block *blocks.Block, row, first int) {
		data := abi.Bytes(s.pieces[0][:])
		gatherRun(data[:format.Bytes], matrixGrid(w).From(row, first))
		format.Split(data, block)
	}
}

func (e *Engine) encoder(format *blocks.Format, w *abi.View) blockReader {
	halves := e.tier.Halves(w.DType)
	return func(s *scratch, block *blocks.Block, row, first int) {
		x, from := (*[simd.Run]float32)(s.pieces[0][:]), matrixGrid(w).From(row, first)
		if halves == nil {
			gatherRun(x[:], from)
		} else {
			narrow := abi.Elements[uint16](abi.Bytes(s.pieces[1][:]))[:simd.Run]
			gatherRun(narrow, from)
			halves.Widen(x[:], narrow)
		}
		format.Encode(x, block)
	}
}

// gatherRun copies the start of a grid's first row.
func gatherRun[T any](dst []T, x simd.Grid) {
	simd.Move[T](simd.Grid{Data: unsafe.Pointer(&dst[0]), Col: int(unsafe.Sizeof(dst[0]))}, x, 1, len(dst))
}

// panelAt returns where the panel of a column starts. The panels of a broad tile lie in as many
// stripes, so that tile after tile reads on through each. Any panels that are left over come last.
func (p *codePanels) panelAt(col int) int {
	panel, tiles := col/simd.CodedPanel, p.cols/broadCols
	if col < tiles*broadCols {
		panel = panel%simd.CodedBreadth*tiles + panel/simd.CodedBreadth
	}
	return panel * p.panelBytes
}

// blockAt returns the float16s and the runs of a block, and the place of a column in their lists.
func (p *codePanels) blockAt(data []byte, col, i int) (halves []uint16, runs []byte, lane int) {
	block := data[p.panelAt(col)+i*p.blockBytes:][:p.blockBytes]
	header := 2 * p.factors * simd.CodedPanel
	return abi.Elements[uint16](block[:header]), block[header:], col % simd.CodedPanel
}

// eachByte repeats a byte in a word.
const eachByte = 0x01010101

// put stores the i-th block of a column in a pack that started as zeros.
func (p *codePanels) put(data []byte, col, i int, b *blocks.Block) {
	halves, runs, lane := p.blockAt(data, col, i)
	halves[lane] = b.Scale
	if p.Offsets {
		halves[simd.CodedPanel+lane] = b.Offset
	}
	for run := range p.format.Elements / simd.Run {
		bytes, codes := runs[run*p.runBytes:][:p.runBytes], abi.Elements[uint32](b.Codes[run*simd.Run:][:simd.Run])
		for list := range p.runHeader / simd.CodedPanel {
			bytes[list*simd.CodedPanel+lane] = byte(*p.multiple(b, run, list))
		}
		for place, planes := 0, abi.Elements[uint32](bytes[p.runHeader:])[lane:]; place < p.Bits; {
			width := p.planeAt(place)
			for step, four := range codes {
				planes[(place+step*width>>3)*simd.CodedPanel] |= (four ^ p.flip) >> place & (eachByte * (1<<width - 1)) << (step * width & 7)
			}
			place += width
		}
	}
}

// get is the reverse of put.
func (p *codePanels) get(col, i int, b *blocks.Block) {
	halves, runs, lane := p.blockAt(abi.Bytes(p.pack.Data), col, i)
	b.Scale, b.Offset = halves[lane], halves[(p.factors-1)*simd.CodedPanel+lane]
	for run := range p.format.Elements / simd.Run {
		bytes, codes := runs[run*p.runBytes:][:p.runBytes], abi.Elements[uint32](b.Codes[run*simd.Run:][:simd.Run])
		for list := range p.runHeader / simd.CodedPanel {
			*p.multiple(b, run, list) = int8(bytes[list*simd.CodedPanel+lane])
		}
		fill(codes, p.flip)
		for place, planes := 0, abi.Elements[uint32](bytes[p.runHeader:])[lane:]; place < p.Bits; {
			width := p.planeAt(place)
			for step := range codes {
				codes[step] ^= planes[(place+step*width>>3)*simd.CodedPanel] >> (step * width & 7) & (eachByte * (1<<width - 1)) << place
			}
			place += width
		}
	}
}

// planeAt returns the width of the plane that starts at a bit of the codes.
func (p *codePanels) planeAt(place int) int { return 1 << (bits.Len(uint(p.Bits-place)) - 1) }

// multiple points to what a list at the start of a run holds.
func (p *codePanels) multiple(b *blocks.Block, run, list int) *int8 {
	group := run*simd.Run/p.Group + list/p.factors
	if list%p.factors == 1 {
		return &b.Offsets[group]
	}
	return &b.Scales[group]
}

// decode stores whole blocks of a column as floats, from the first that is given.
func (p *codePanels) decode(s *scratch, dst []float32, col, first int) {
	for i := range len(dst) / p.format.Elements {
		p.get(col, first+i, &s.block)
		p.format.Decode(dst[i*p.format.Elements:], &s.block)
	}
}

// panel serves the float product, on a tier that has no tiles for codes.
func (p *codePanels) panel(s *scratch, b block) simd.Grid {
	size := p.format.Elements
	first, skipped := b.row/size, b.row%size
	dst, column := simd.Dense(s.right[:], widestPanel), s.pieces[0][:roundUp(skipped+b.rows, size)]
	for c := range b.cols {
		p.decode(s, column, b.col+c, first)
		simd.Move[float32](dst.From(0, c).T(), simd.Dense(column[skipped:], 0), 1, b.rows)
	}
	return dst
}
