package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (g *generator) blocks() {
	for _, bits := range []int{4, 8} {
		g.routine(fmt.Sprint("unpack", bits), "dst *float32, b *Blocks", fmt.Sprintf("Blocks%d.Unpack", bits), func() { g.newBlocks(bits).unpack() })
		g.routine(fmt.Sprint("dot", bits), "dst, a *float32, b *Blocks", fmt.Sprintf("Blocks%d.Dot", bits), func() { g.newBlocks(bits).dot() })
	}
}

// blocks writes a routine that walks down a panel of codes.
type blocks struct {
	*generator
	field         record
	width         int // of a code, in bits
	codes, scales reg.Register
	// key turns the lowest code of each word into a float: it is a table of the sixteen
	// values where one permutation can look that up, and otherwise a mask.
	key vector
}

func (g *generator) newBlocks(bits int) *blocks {
	b := &blocks{generator: g, field: g.record("b", "Blocks"), width: bits}
	b.codes, b.scales = g.word(b.field("Codes.Data")), g.word(b.field("Scales.Data"))
	if !b.looksUp() {
		b.key = g.bits(1<<bits - 1)
		return b
	}
	table := g.pool().Offset(2*g.bytes() + float*len(g.constants))
	for code := range 16 {
		g.constants = append(g.constants, math.Float32bits(float32(code)))
	}
	b.key = g.load(table, nil)
	return b
}

func (b *blocks) looksUp() bool { return b.isa == avx512 && b.width == 4 }

// row loads a panel's worth of vectors.
func (b *blocks) row(from reg.Register) (vectors []vector) {
	for v := range b.panel {
		vectors = append(vectors, b.load(at(from).Offset(v*b.bytes()), nil))
	}
	return vectors
}

func (b *blocks) zeroRow() (vectors []vector) {
	for range b.panel {
		vectors = append(vectors, b.constant(0))
	}
	return vectors
}

// eachBlock runs body on each block, given its zero points.
func (b *blocks) eachBlock(body func(zeros []vector)) {
	zeros := b.word(b.field("Zeros.Data"))
	b.repeat(b.word(b.field("Count")), func() {
		body(b.row(zeros))
		b.ADDQ(b.field("Scales.Row"), b.scales)
		b.ADDQ(b.field("Zeros.Row"), zeros)
	})
}

// fetchAhead is how many bytes of codes are on their way from memory.
const fetchAhead = 2048

// eachRow gives body each row of a block's codes, less their zero points, and the row's
// place in its word. The cursor moves by step for each row.
func (b *blocks) eachRow(zeros []vector, cursor reg.Register, step int, body func(i int, centred []vector)) {
	b.repeat(b.word(b.field("Words")), func() {
		words := b.row(b.codes)
		for offset := 0; offset < b.panel*b.bytes(); offset += cacheLine {
			b.PREFETCHT0(at(b.codes).Offset(fetchAhead + offset))
		}
		for i := range 32 / b.width {
			centred := make([]vector, len(words))
			for v, word := range words {
				if i > 0 {
					b.VPSRLD(operand.U8(b.width), word, word)
				}
				centred[v] = b.sub(b.lowest(word), zeros[v])
			}
			body(i, centred)
		}
		b.ADDQ(b.field("Codes.Row"), b.codes)
		b.ADDQ(imm(32/b.width*step), cursor)
	})
}

// lowest returns the lowest code of each word, as a float.
func (b *blocks) lowest(word vector) vector {
	if b.looksUp() {
		return b.apply(b.VPERMPS, word, b.key)
	}
	code := b.apply(b.VANDPS, word, b.key)
	b.VCVTDQ2PS(code, code)
	return code
}

func (b *blocks) unpack() {
	dst, rowBytes := b.word(b.parameter("dst")), b.panel*b.bytes()
	b.eachBlock(func(zeros []vector) {
		scales := b.row(b.scales)
		b.eachRow(zeros, dst, rowBytes, func(i int, centred []vector) {
			for v, code := range centred {
				b.store(at(dst).Offset(i*rowBytes+v*b.bytes()), b.mul(code, scales[v]), nil)
			}
		})
	})
}

func (b *blocks) dot() {
	a, totals := b.word(b.parameter("a")), b.zeroRow()
	b.eachBlock(func(zeros []vector) {
		// Rows take turns with two sums, so that neither waits for its last addition.
		sums := [2][]vector{b.zeroRow(), b.zeroRow()}
		b.eachRow(zeros, a, float, func(i int, centred []vector) {
			left := b.broadcast(at(a).Offset(i * float))
			for v, code := range centred {
				b.VFMADD231PS(code, left, sums[i%2][v])
			}
		})
		for v, total := range totals {
			b.VFMADD231PS(at(b.scales).Offset(v*b.bytes()), b.add(sums[0][v], sums[1][v]), total)
		}
	})
	dst := b.word(b.parameter("dst"))
	for v, total := range totals {
		b.store(at(dst).Offset(v*b.bytes()), total, nil)
	}
}
