package main

import (
	"strings"

	"github.com/mmcloughlin/avo/operand"
)

func (g *generator) conversions() {
	g.routine("bounds", "bounds *[2]float32, x *float32, n int", "conversions.bounds", g.bounds)
	g.routine("quantize", "dst *uint8, x *float32, n int, c Coding", "conversions.quantize", g.quantize)
	g.routine("dequantize", "dst *float32, x *uint8, n int, c Coding", "conversions.dequantize", func() {
		scale, zero, flip := g.coding()
		g.convert(float, 1, func(dst, x operand.Mem) {
			v := g.vector()
			g.VPMOVZXBD(x, v)
			g.VXORPS(flip, v, v)
			g.VCVTDQ2PS(v, v)
			g.store(dst, g.mul(g.sub(v, zero), scale), nil)
		})
	})
	for _, h := range g.halves() {
		g.routine("widen"+h.name, "dst *float32, x *uint16, n int", strings.ToLower(h.name)+".vector", func() {
			g.convert(float, 2, func(dst, x operand.Mem) { g.store(dst, h.load(x), nil) })
		})
	}
	g.routine("toHalf", "dst *uint16, x *float32, n int", "conversions.toHalf", func() {
		g.convert(2, float, func(dst, x operand.Mem) { g.VCVTPS2PH(operand.U8(0), g.load(x, nil), dst) })
	})
}

// half is a 16-bit float, and the way to load a vector of it as float32s.
type half struct {
	name string
	load func(from operand.Mem) vector
}

func (g *generator) halves() []half {
	return []half{{"Float16", func(from operand.Mem) vector {
		v := g.vector()
		g.VCVTPH2PS(from, v)
		return v
	}}, {"BFloat16", func(from operand.Mem) vector {
		v := g.vector()
		g.VPMOVZXWD(from, v)
		g.VPSLLD(operand.U8(16), v, v)
		return v
	}}}
}

// convert runs body on each vector of the parameters dst and x, whose elements have the
// given sizes.
func (g *generator) convert(dstSize, xSize uint8, body func(dst, x operand.Mem)) {
	dst, x, i := g.word(g.parameter("dst")), g.word(g.parameter("x")), g.word(imm(0))
	g.while(i, g.word(g.parameter("n")), func() {
		body(at(dst).Idx(i, dstSize), at(x).Idx(i, xSize))
		g.ADDQ(imm(g.lanes), i)
	})
}

func (g *generator) coding() (scale, zero, flip vector) {
	return g.broadcast(g.parameter("c.Scale")), g.broadcast(g.parameter("c.Zero")), g.broadcast(g.parameter("c.Flip"))
}

func (g *generator) quantize() {
	scale, zero, flip := g.coding()
	low, high, offset := g.sub(g.constant(0), zero), g.sub(g.constant(255), zero), g.vector()
	g.VCVTPS2DQ(zero, offset)
	g.convert(1, float, func(dst, x operand.Mem) {
		// Given a NaN, the maximum is its second argument.
		v := g.atMost(g.apply(g.VMAXPS, g.div(g.load(x, nil), scale), low), high)
		g.VCVTPS2DQ(v, v)
		g.VPADDD(offset, v, v)
		g.VXORPS(flip, v, v)
		if g.isa == avx512 {
			g.VPMOVDB(v, dst)
			return
		}
		upper := g.XMM()
		g.VEXTRACTI128(operand.U8(1), v, upper)
		g.VPACKUSDW(upper, v.AsX(), upper)
		g.VPACKUSWB(upper, upper, upper)
		g.VMOVQ(upper, dst)
	})
}

func (g *generator) bounds() {
	const ways = 4
	bounds, x, i := g.word(g.parameter("bounds")), g.word(g.parameter("x")), g.word(imm(0))
	// Each gives its second argument, the bound, if the first is NaN.
	folds := [2]func(...operand.Op){g.VMINPS, g.VMAXPS}
	var found [2][ways]vector
	for side := range found {
		for way := range ways {
			found[side][way] = g.broadcast(at(bounds).Offset(side * float))
		}
	}
	g.while(i, g.word(g.parameter("n")), func() {
		for way := range ways {
			v := g.load(at(x).Idx(i, float).Offset(way*g.bytes()), nil)
			for side, fold := range folds {
				fold(found[side][way], v, found[side][way])
			}
		}
		g.ADDQ(imm(ways*g.lanes), i)
	})
	for side, fold := range folds {
		both := func(a, b vector) vector { return g.apply(fold, a, b) }
		f := found[side]
		g.VMOVSS(g.across(both(both(f[0], f[1]), both(f[2], f[3])), both).AsX(), at(bounds).Offset(side*float))
	}
}
