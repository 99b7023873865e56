package main

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"
)

// This file moves values between lanes.

// quad is the lanes in 128 bits, within which a shuffle is cheap.
const quad = 4

func (g *generator) quads() int { return g.lanes / quad }

// shuffleQuads takes half of its quads from each of two vectors, as the ISA's control says.
func (g *generator) shuffleQuads(a, b vector, ifAVX512, ifAVX2 int) vector {
	v := g.vector()
	if g.isa == avx512 {
		g.VSHUFF32X4(operand.U8(ifAVX512), b, a, v)
	} else {
		g.VPERM2F128(operand.U8(ifAVX2), b, a, v)
	}
	return v
}

// dealQuads returns the even quads of a and then b, and the odd ones.
func (g *generator) dealQuads(a, b vector) rank {
	return rank{g.shuffleQuads(a, b, 0x88, 0x20), g.shuffleQuads(a, b, 0xdd, 0x31)}
}

// spreadQuad copies one quad to all.
func (g *generator) spreadQuad(x vector, i int) vector { return g.shuffleQuads(x, x, 0x55*i, 0x11*i) }

const swapPairs, swapNeighbours = 0x4e, 0xb1

// withinQuads folds each quad into all of its lanes.
func (g *generator) withinQuads(x vector, f func(a, b vector) vector) vector {
	for _, control := range []operand.U8{swapPairs, swapNeighbours} {
		x = f(x, g.apply(g.VPERMILPS, x, control))
	}
	return x
}

// across folds the lanes of x into every lane.
func (g *generator) across(x vector, f func(a, b vector) vector) vector {
	if g.isa == avx512 {
		x = f(x, g.shuffleQuads(x, x, swapPairs, 0))
	}
	return g.withinQuads(f(x, g.shuffleQuads(x, x, swapNeighbours, 1)), f)
}

// foldEach takes a vector for each quad, and folds its lanes into those of that quad.
func (g *generator) foldEach(vectors rank, f func(a, b vector) vector) vector {
	for len(vectors) > 1 {
		dealt := g.dealQuads(vectors[0], vectors[1])
		vectors = append(slices.Clone(vectors[2:]), f(dealt[0], dealt[1]))
	}
	return g.withinQuads(vectors[0], f)
}

// storePart stores the i-th part of a vector whose parts have 16 or 32 bytes.
func (g *generator) storePart(to operand.Mem, v vector, i, size int) {
	switch {
	case i == 0 && size == quad*float:
		g.VMOVUPS(v.AsX(), to)
	case i == 0:
		g.VMOVUPS(v.AsY(), to)
	case g.isa == avx2:
		g.VEXTRACTF128(operand.U8(i), v, to)
	case size == quad*float:
		g.VEXTRACTF32X4(operand.U8(i), v, to)
	default:
		g.VEXTRACTF32X8(operand.U8(i), v, to)
	}
}
