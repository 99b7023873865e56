package main

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// dot is a way to multiply groups of bytes, and add each group's products to a sum.
type dot int

const (
	// vnni takes four bytes in one instruction.
	vnni dot = iota
	// widened takes two, as 16-bit numbers.
	widened
	// paired takes four, by way of 16-bit sums of two, which saturate unless the weights are small.
	paired
)

func (d dot) group() int {
	if d == widened {
		return 2
	}
	return 4
}

const stageParameters = "dst, x Grid, sums *int32, rows, cols int, flip uint32"

func (g *generator) integers(prefix, slot string, d dot) {
	g.describeIntegers(slot, g.isa, d.group())
	g.everyTile(prefix+"Tile", slot+".tiles", "IntegerTile", func(t *tile) { t.integerColumn(d) })
	g.routine(prefix+"Stage", stageParameters, slot+".Stage", func() { g.stage(d) })
}

func (t *tile) integerColumn(d dot) {
	a, ahead := t.local(t.field("A.Data")), t.word(t.field("Ahead"))
	rowZeros, rowSums := t.local(t.field("RowZeros")), t.local(t.field("RowSums"))
	addend, c := t.local(t.field("Addend.Data")), t.local(t.field("C.Data"))
	all := slices.Concat(t.sums...)

	t.repeat(t.local(t.parameter("count")), func() {
		for _, sum := range all {
			t.VXORPS(sum, sum, sum)
		}
		t.unless(addend, 0, func() { t.prefetch("Addend", addend) })
		t.prefetch("C", c)

		t.accumulateIntegers(d, a, ahead)

		t.subtractOuter(rowZeros, "ColSums")
		t.unless(t.field("ColZeros"), 0, func() { t.subtractOuter(rowSums, "ColZeros") })
		t.unless(t.field("Scales"), 0, func() {
			t.scale()
			t.unless(addend, 0, func() {
				t.visit("Addend", addend, func(sum vector, place operand.Mem, m mask) { t.VADDPS(t.source(place, m), sum, sum) })
			})
			t.clamp(t.field, all...)
		})
		t.visit("C", c, func(sum vector, place operand.Mem, m mask) { t.store(place, sum, m) })
	})
	t.MOVQ(ahead, t.field("Ahead"))
}

// accumulateIntegers adds the products to the sums, and moves a to the next tile.
func (t *tile) accumulateIntegers(d dot, a operand.Mem, ahead reg.Register) {
	// The rows point past their ends, and k counts bytes up to zero.
	k, next := t.word(t.field("Steps")), t.word(a)
	t.SHLQ(operand.U8(2), k)
	rows := make([]reg.Register, len(t.sums))
	for r := range rows {
		rows[r] = t.word(next)
		t.ADDQ(k, rows[r])
		t.ADDQ(t.field("A.Row"), next)
	}
	t.MOVQ(next, a)
	t.NEGQ(k)

	b, aheadStep, size := t.word(t.field("B")), t.word(t.field("AheadStep")), t.lanes*d.group()
	var ones operand.Mem // in memory, since the widest tile has no register to spare
	if d == paired {
		ones = t.uniform(1<<16 | 1)
	}
	t.while(k, imm(0), func() {
		right := make([]vector, len(t.sums[0]))
		for v := range right {
			right[v] = t.vector()
			if d == widened {
				t.VPMOVSXBW(at(b).Offset(v*size), right[v])
			} else {
				t.VMOVUPS(at(b).Offset(v*size), right[v])
			}
		}
		for r, sums := range t.sums {
			left := t.broadcast(indexed(rows[r], k))
			for v, sum := range sums {
				switch d {
				case vnni:
					t.VPDPBUSD(right[v], left, sum)
				case widened:
					t.VPADDD(t.apply(t.VPMADDWD, left, right[v]), sum, sum)
				case paired:
					t.VPADDD(t.apply(t.VPMADDWD, t.apply(t.VPMADDUBSW, left, right[v]), ones), sum, sum)
				}
			}
		}
		t.PREFETCHT1(at(ahead))
		t.ADDQ(aheadStep, ahead)
		t.ADDQ(imm(len(right)*size), b)
		t.ADDQ(imm(4), k)
	})
}

// subtractOuter takes from each sum the product of its row's integer and its column's,
// and moves byRow to the next tile.
func (t *tile) subtractOuter(byRow operand.Mem, byColumn string) {
	rows, cols := t.word(byRow), t.word(t.field(byColumn))
	for r, sums := range t.sums {
		factor := t.broadcast(at(rows).Offset(4 * r))
		for v, sum := range sums {
			t.VPSUBD(t.apply(t.VPMULLD, factor, at(cols).Offset(v*t.bytes())), sum, sum)
		}
	}
	t.ADDQ(imm(4*len(t.sums)), byRow)
}

// scale turns the sums into floats, with their columns' scales and biases.
func (t *tile) scale() {
	scales, biases := t.word(t.field("Scales")), t.word(t.field("Biases"))
	for v := range t.sums[0] {
		scale, bias := t.load(at(scales).Offset(v*t.bytes()), nil), t.load(at(biases).Offset(v*t.bytes()), nil)
		for _, sums := range t.sums {
			t.VCVTDQ2PS(sums[v], sums[v])
			t.VFMADD213PS(bias, scale, sums[v])
		}
	}
}

func (g *generator) stage(d dot) {
	dst, x, sums := g.word(g.parameter("dst.Data")), g.word(g.parameter("x.Data")), g.word(g.parameter("sums"))
	flip, zero, cols := g.YMM(), g.YMM(), g.word(g.parameter("cols"))
	g.VMOVSS(g.parameter("flip"), flip.AsX())
	g.VPBROADCASTB(flip.AsX(), flip)
	g.VPXOR(zero, zero, zero)
	g.repeat(g.word(g.parameter("rows")), func() {
		i, total, codes, part := g.word(imm(0)), g.YMM(), g.YMM(), g.YMM()
		g.VPXOR(total, total, total)
		g.while(i, cols, func() {
			g.VPXOR(indexed(x, i), flip, codes)
			g.VPSADBW(zero, codes, part)
			g.VPADDD(part, total, total)
			if d.group() == 4 {
				g.VMOVDQU(codes, indexed(dst, i))
			} else {
				for half := range 2 {
					g.VEXTRACTI128(operand.U8(half), codes, part.AsX())
					g.VPMOVZXBW(part.AsX(), part)
					g.VMOVDQU(part, at(dst).Idx(i, 2).Offset(32*half))
				}
			}
			g.ADDQ(imm(int(g.shared("StageWidth"))), i)
		})
		g.VEXTRACTI128(operand.U8(1), total, part.AsX())
		g.VPADDD(part.AsX(), total.AsX(), total.AsX())
		g.VPUNPCKHQDQ(total.AsX(), total.AsX(), part.AsX())
		g.VPADDD(part.AsX(), total.AsX(), total.AsX())
		g.VMOVD(total.AsX(), at(sums))
		g.ADDQ(imm(4), sums)
		g.ADDQ(g.parameter("dst.Row"), dst)
		g.ADDQ(g.parameter("x.Row"), x)
	})
}
