package main

import (
	"fmt"
	"math"
	"slices"
)

// opcode is an instruction on four float32 lanes that Go's assembler lacks.
type opcode struct {
	name string
	bits uint32
}

var (
	fadd   = opcode{"fadd", 0x4e20d400}
	fsub   = opcode{"fsub", 0x4ea0d400}
	fmul   = opcode{"fmul", 0x6e20dc00}
	fdiv   = opcode{"fdiv", 0x6e20fc00}
	fmax   = opcode{"fmax", 0x4e20f400}
	fmin   = opcode{"fmin", 0x4ea0f400}
	fcmgt  = opcode{"fcmgt", 0x6ea0e400}
	fabs   = opcode{"fabs", 0x4ea0f800}
	fneg   = opcode{"fneg", 0x6ea0f800}
	fsqrt  = opcode{"fsqrt", 0x6ea1f800}
	frints = map[uint8]opcode{toEven: {"frintn", 0x4e218800}, down: {"frintm", 0x4e219800}, up: {"frintp", 0x4ea18800}}
)

// encode writes an instruction as a word. The destination comes first, as in Arm's manual.
func (n *neon) encode(op opcode, registers ...any) { n.encodeAs(op, ".4s", registers) }

// encodeAs is encode for an instruction that uses the given part of its last register.
func (n *neon) encodeAs(op opcode, part string, registers []any) {
	n.append(instruction{registers, func(numbers []any) string {
		bits, text := op.bits, op.name
		for i, number := range numbers {
			bits |= uint32(number.(int)) << []int{0, 5, 16}[i]
			text += fmt.Sprintf(" v%d", number)
			if i < len(numbers)-1 {
				text += ".4s,"
			}
		}
		return fmt.Sprintf("WORD $0x%08x // %s%s", bits, text, part)
	}})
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

// accumulateLane adds a times one lane of b to sum.
func (n *neon) accumulateLane(sum, a, b *register, lane int) {
	op := opcode{"fmla", 0x4f801000 | uint32(lane&1)<<21 | uint32(lane>>1)<<11}
	n.encodeAs(op, fmt.Sprintf(".s[%d]", lane), []any{sum, a, b})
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
