package main

import "strings"

func (n *neon) conversions() {
	n.routine("bounds", "bounds *[2]float32, x *float32, n int", "conversions.bounds", n.bounds)
	n.routine("quantize", "dst *uint8, x *float32, n int, c Coding", "conversions.quantize", n.quantize)
	n.routine("dequantize", "dst *float32, x *uint8, n int, c Coding", "conversions.dequantize", func() {
		scale, zero, flip := n.spread("c.Scale"), n.spread("c.Zero"), n.spread("c.Flip")
		n.convert(float, 1, func(dst, x *register) {
			for v := range whole {
				codes := n.vector("VUXTL V%d.H4, V%d.S4", n.vector("VUXTL V%d.B8, V%d.H8", n.vector("FMOVS %d(R%d), F%d", v*whole, x)))
				n.storeAt(dst, v*neonBytes, n.mul(n.sub(n.update(n.xor(codes, flip), scvtf), zero), scale))
			}
		})
	})
	for _, f := range neonHalves {
		n.routine("widen"+f.name, "dst *float32, x *uint16, n int", strings.ToLower(f.name)+".vector", func() {
			n.convert(float, f.size, func(dst, x *register) {
				for v := range whole {
					n.storeAt(dst, v*neonBytes, n.loadAs(f, x, v))
				}
			})
		})
	}
	n.routine("toHalf", "dst *uint16, x *float32, n int", "conversions.toHalf", func() {
		n.convert(2, float, func(dst, x *register) {
			for v := range whole {
				n.emit("FMOVD F%d, %d(R%d)", n.update(n.loadAt(x, v*neonBytes), fcvtn), v*whole*2, dst)
			}
		})
	})
}

// convert runs body on each four vectors of the parameters dst and x, whose elements have the given sizes.
func (n *neon) convert(dstSize, xSize int, body func(dst, x *register)) {
	const count = 4 * whole
	dst, x := n.parameter("dst"), n.parameter("x")
	n.consume(n.parameter("n"), count, func() {
		body(dst, x)
		n.move(dst, count*dstSize)
		n.move(x, count*xSize)
	})
}

// quantize relies on the conversion to take NaN and negative numbers to 0.
func (n *neon) quantize() {
	n.useConstants()
	scale, zero, greatest := n.spread("c.Scale"), n.spread("c.Zero"), n.bits(255)
	flip := n.vector("VDUP V%d.B[0], V%d.B16", n.spread("c.Flip"))
	n.convert(1, float, func(dst, x *register) {
		codes := times(whole, func(v int) *register {
			code := n.add(n.round(n.div(n.loadAt(x, v*neonBytes), scale), toEven), zero)
			return n.apply(umin, n.update(code, fcvtnu), greatest)
		})
		n.storeAt(dst, 0, n.xor(n.lowBytes(codes), flip))
	})
}

// bounds compares and picks, since FMINNM lets a signalling NaN through.
func (n *neon) bounds() {
	bounds, x := n.parameter("bounds"), n.parameter("x")
	copies := func(v *register) []*register { return times(whole, func(int) *register { return n.clone(v) }) }
	cursor := n.copy(bounds)
	lows := copies(n.read(cursor, single))
	highs := copies(n.read(cursor, single))
	n.consume(n.parameter("n"), 4*whole, func() {
		for way := range whole {
			v := n.read(x, whole)
			n.emit("VBIT V%d.B16, V%d.B16, V%d.B16", n.less(v, lows[way]), v, lows[way])
			n.emit("VBIT V%d.B16, V%d.B16, V%d.B16", n.less(highs[way], v), v, highs[way])
		}
	})
	store := func(op opcode, v []*register) {
		n.write(bounds, n.across(op, n.apply(op, n.apply(op, v[0], v[1]), n.apply(op, v[2], v[3]))), single)
	}
	store(fmin, lows)
	store(fmax, highs)
}
