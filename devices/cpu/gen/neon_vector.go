package main

import (
	"fmt"
	"math"
	"slices"
)

// opcode is an instruction that Go's assembler lacks.
type opcode struct {
	bits uint32
	// text is as in Arm's manual, with %d for each register's number.
	text string
}

// ofOne and ofTwo are instructions on four lanes, with so many sources.
func ofOne(name string, bits uint32) opcode { return opcode{bits, name + " v%d.4s, v%d.4s"} }
func ofTwo(name string, bits uint32) opcode { return opcode{bits, name + " v%d.4s, v%d.4s, v%d.4s"} }

var (
	fadd   = ofTwo("fadd", 0x4e20d400)
	fsub   = ofTwo("fsub", 0x4ea0d400)
	fmul   = ofTwo("fmul", 0x6e20dc00)
	fdiv   = ofTwo("fdiv", 0x6e20fc00)
	fmax   = ofTwo("fmax", 0x4e20f400)
	fmin   = ofTwo("fmin", 0x4ea0f400)
	fcmgt  = ofTwo("fcmgt", 0x6ea0e400)
	fabs   = ofOne("fabs", 0x4ea0f800)
	fneg   = ofOne("fneg", 0x6ea0f800)
	fsqrt  = ofOne("fsqrt", 0x6ea1f800)
	frints = map[uint8]opcode{toEven: ofOne("frintn", 0x4e218800), down: ofOne("frintm", 0x4e219800), up: ofOne("frintp", 0x4ea18800)}
	scvtf  = ofOne("scvtf", 0x4e21d800)
	fcvtns = ofOne("fcvtns", 0x4e21a800)
	fcvtnu = ofOne("fcvtnu", 0x6e21a800)
	umax   = ofTwo("umax", 0x6ea06400)
	umin   = ofTwo("umin", 0x6ea06c00)
	mls    = ofTwo("mls", 0x6ea09400)

	// These take one lane of their last register.
	fmlaLane = opcode{0x4f801000, "fmla v%d.4s, v%d.4s, v%d.s"}
	fmulLane = opcode{0x4f809000, "fmul v%d.4s, v%d.4s, v%d.s"}
	sdotLane = opcode{0x4f80e000, "sdot v%d.4s, v%d.16b, v%d.4b"}

	sdot  = opcode{0x4e809400, "sdot v%d.4s, v%d.16b, v%d.16b"}
	udot  = opcode{0x6e809400, "udot v%d.4s, v%d.16b, v%d.16b"}
	fcvtl = opcode{0x0e217800, "fcvtl v%d.4s, v%d.4h"}
	fcvtn = opcode{0x0e216800, "fcvtn v%d.4h, v%d.4s"}
	shll  = opcode{0x2e613800, "shll v%d.4s, v%d.4h, #16"}
	// These widen signed bytes, and signed 16-bit integers.
	sxtlBytes  = opcode{0x0f08a400, "sshll v%d.8h, v%d.8b, #0"}
	sxtlShorts = opcode{0x0f10a400, "sshll v%d.4s, v%d.4h, #0"}
)

func (op opcode) lane(i int) opcode {
	return opcode{op.bits | uint32(i&1)<<21 | uint32(i>>1)<<11, fmt.Sprintf("%s[%d]", op.text, i)}
}

// encode writes an instruction as a word. The destination comes first, as in Arm's manual.
func (n *neon) encode(op opcode, registers ...any) {
	n.append(instruction{registers, func(numbers []any) string {
		bits := op.bits
		for i, number := range numbers {
			bits |= uint32(number.(int)) << []int{0, 5, 16}[i]
		}
		return fmt.Sprintf("WORD $0x%08x // ", bits) + fmt.Sprintf(op.text, numbers...)
	}})
}

// update takes v through instructions of one source, in place.
func (n *neon) update(v *register, ops ...opcode) *register {
	for _, op := range ops {
		n.encode(op, v, v)
	}
	return v
}

func (n *neon) apply(op opcode, sources ...any) *register {
	v := &register{isVector: true}
	n.encode(op, append([]any{v}, sources...)...)
	return v
}

// accumulate adds a·b to sum in place, and returns it.
func (n *neon) accumulate(sum, a, b *register) *register {
	n.emit("VFMLA V%d.S4, V%d.S4, V%d.S4", b, a, sum)
	return sum
}

// NEON has no masks, so what is left after whole vectors goes a single element at a
// time, which is loaded into every lane.
const whole, single = 4, 1

// load reads whole vectors or single elements, and moves from by a step, unless it is nil.
func (n *neon) load(from *register, lanes int, step *register) *register {
	op := map[int]string{whole: "VLD1", single: "VLD1R"}[lanes]
	if step == nil {
		return n.vector(op+" (R%d), [V%d.S4]", from)
	}
	return n.vector(op+".P (R%d)(R%d), [V%d.S4]", from, step)
}

// store writes v, and moves to by a step.
func (n *neon) store(to, v *register, lanes int, step *register) {
	n.emit(map[int]string{whole: "VST1.P [V%d.S4], (R%d)(R%d)", single: "VST1.P V%d.S[0], (R%d)(R%d)"}[lanes], v, to, step)
}

// read and write move past the elements.
func (n *neon) read(from *register, lanes int) *register {
	return n.vector(map[int]string{whole: "FMOVQ.P 16(R%d), F%d", single: "VLD1R.P 4(R%d), [V%d.S4]"}[lanes], from)
}

func (n *neon) write(to, v *register, lanes int) {
	n.emit(map[int]string{whole: "FMOVQ.P F%d, 16(R%d)", single: "FMOVS.P F%d, 4(R%d)"}[lanes], v, to)
}

func (n *neon) loadAt(base *register, offset int) *register {
	return n.vector("FMOVQ %d(R%d), F%d", offset, base)
}

func (n *neon) storeAt(base *register, offset int, v *register) {
	n.emit("FMOVQ F%d, %d(R%d)", v, offset, base)
}

func (n *neon) bits(pattern uint32) *register {
	if pattern == 0 {
		return n.vector("VMOVI $0, V%d.B16")
	}
	if !slices.Contains(n.constants, pattern) {
		n.constants = append(n.constants, pattern)
	}
	return n.loadAt(n.pool, neonBytes*slices.Index(n.constants, pattern))
}

func (n *neon) constant(x float64) *register { return n.bits(math.Float32bits(float32(x))) }

func (n *neon) clone(x *register) *register { return n.vector("VMOV V%d.B16, V%d.B16", x) }

func (n *neon) add(a, b *register) *register         { return n.apply(fadd, a, b) }
func (n *neon) sub(a, b *register) *register         { return n.apply(fsub, a, b) }
func (n *neon) mul(a, b *register) *register         { return n.apply(fmul, a, b) }
func (n *neon) div(a, b *register) *register         { return n.apply(fdiv, a, b) }
func (n *neon) max(a, b *register) *register         { return n.apply(fmax, a, b) }
func (n *neon) min(a, b *register) *register         { return n.apply(fmin, a, b) }
func (n *neon) atLeast(x, bound *register) *register { return n.max(x, bound) }
func (n *neon) atMost(x, bound *register) *register  { return n.min(x, bound) }
func (n *neon) less(a, b *register) *register        { return n.apply(fcmgt, b, a) }
func (n *neon) sqrt(x *register) *register           { return n.apply(fsqrt, x) }
func (n *neon) neg(x *register) *register            { return n.apply(fneg, x) }
func (n *neon) abs(x *register) *register            { return n.apply(fabs, x) }

func (n *neon) round(x *register, direction uint8) *register { return n.apply(frints[direction], x) }

func (n *neon) power(biased *register) *register { return n.vector("VSHL $23, V%d.S4, V%d.S4", biased) }

func (n *neon) exponent(x *register) *register {
	return n.vector("VORR V%d.B16, V%d.B16, V%d.B16", n.constant(rounder-127), n.vector("VUSHR $23, V%d.S4, V%d.S4", x))
}

func (n *neon) negative(x *register) *register {
	return n.vector("VORR V%d.B16, V%d.B16, V%d.B16", n.bits(signBit), x)
}

func (n *neon) withSign(x, y *register) *register { return n.pick(n.bits(signBit), y, x) }

// pick overwrites m.
func (n *neon) pick(m, yes, no *register) *register {
	n.emit("VBSL V%d.B16, V%d.B16, V%d.B16", no, yes, m)
	return m
}

func (n *neon) scaled(x *register, factor float64, y *register) *register {
	return n.accumulate(n.clone(y), x, n.constant(factor))
}

func (n *neon) horner(sum, x *register, coefficient float64) *register {
	return n.accumulate(n.constant(coefficient), sum, x)
}

func (n *neon) exactProduct(a, b *register) (rounded, lost *register) {
	rounded = n.mul(a, b)
	return rounded, n.accumulate(n.neg(rounded), a, b)
}

// across folds the lanes of x into every lane.
func (n *neon) across(op opcode, x *register) *register {
	x = n.apply(op, x, n.vector("VEXT $8, V%d.B16, V%d.B16, V%d.B16", x, x))
	return n.apply(op, x, n.vector("VREV64 V%d.S4, V%d.S4", x))
}

// xor changes v in place.
func (n *neon) xor(v, bits *register) *register {
	n.emit("VEOR V%d.B16, V%[2]d.B16, V%[2]d.B16", bits, v)
	return v
}

// lowBytes returns the lowest byte of each lane of four vectors.
func (n *neon) lowBytes(v []*register) *register {
	shorts := func(a, b *register) *register { return n.vector("VUZP1 V%d.H8, V%d.H8, V%d.H8", b, a) }
	first, second := shorts(v[0], v[1]), shorts(v[2], v[3])
	return n.vector("VUZP1 V%d.B16, V%d.B16, V%d.B16", second, first)
}
