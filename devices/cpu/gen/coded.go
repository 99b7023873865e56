package main

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// codeLayout is simd.CodeLayout, whose comment describes a panel.
type codeLayout struct {
	suffix             string
	width, group       int
	multiples, offsets bool
}

var codeLayouts = []codeLayout{
	{"Q40", 4, 32, false, false}, {"Q41", 4, 32, false, true}, {"Q50", 5, 32, false, false}, {"Q51", 5, 32, false, true},
	{"Q80", 8, 32, false, false},
	{"Q2K", 2, 16, true, true}, {"Q3K", 3, 16, true, false}, {"Q4K", 4, 32, true, true}, {"Q5K", 5, 32, true, true}, {"Q6K", 6, 16, true, false},
}

const (
	// codeList is the bytes in a list of one byte for each column of a panel.
	codeList = 16
	// A step multiplies 4 codes of each column, and a run has 8 steps.
	stepCodes, runSteps = 4, 8
	blockRuns           = 8
)

// coded writes the routines of quantised products, for AVX2.
func (g *generator) coded() {
	g.routine("round", "dst *Rounded, x *float32, runs int, factor float32", "Coded.Round", g.roundRuns)
	g.settings += "tier.Coded.Tiles = map[CodeLayout]*CodedTiles{}\n"
	for _, l := range codeLayouts {
		table := fmt.Sprintf("Coded.Tiles[CodeLayout{%d, %d, %t, %t}]", l.width, l.group, l.multiples, l.offsets)
		g.settings += fmt.Sprintf("tier.%s = new(CodedTiles)\n", table)
		write := func(rows, panels int, slot string) {
			g.routine(fmt.Sprintf("tile%sx%dx%d", l.suffix, rows, panels), "t *Tile, count int", table+slot, func() {
				t := codedTile{tile: g.newTile("Tile", rows, panels*g.panel), codeLayout: l}
				t.column(t.accumulate)
			})
		}
		for rows := 1; rows <= int(g.shared("CodedRows")); rows++ {
			write(rows, 1, fmt.Sprintf(".narrow[%d]", rows-1))
		}
		write(1, int(g.shared("CodedBreadth")), ".broad")
	}
}

// codedTile sums each group in integers. The float sums wait in memory, to leave the registers free.
type codedTile struct {
	*tile
	codeLayout
	// left points to a run of each row, and block and run into the first panel.
	left               []reg.Register
	block, run, totals reg.Register
	// others has the bytes from there to each further panel.
	others []reg.Register
}

// inPanel moves a place to the panel of the v-th vector of columns, in a list with entries of a size.
func (t *codedTile) inPanel(place operand.Mem, v, size int) operand.Mem {
	if v >= t.panel {
		place = place.Idx(t.others[v/t.panel-1], 1)
	}
	return place.Offset(v % t.panel * t.lanes * size)
}

func (t *codedTile) accumulate(table operand.Mem, ahead reg.Register) {
	all := slices.Concat(t.sums...)
	t.totals = t.GP64()
	t.LEAQ(t.AllocLocal((len(all)+1)*t.bytes()).Offset(t.bytes()), t.totals)
	t.ANDQ(imm(-t.bytes()), t.totals)
	for i, sum := range all {
		t.store(at(t.totals).Offset(i*t.bytes()), sum, nil)
	}
	entries := t.word(table)
	for r := range t.sums {
		t.left = append(t.left, t.word(at(entries).Offset(r*pointer)))
	}
	for i := 1; i < len(t.sums[0])/t.panel; i++ {
		distance := t.GP64()
		t.IMUL3Q(operand.U32(i), t.field("PanelStep"), distance)
		t.others = append(t.others, distance)
	}
	t.run = t.word(t.field("B.Data"))
	t.repeat(t.word(t.field("Depth")), func() {
		t.block = t.word(t.run)
		t.ADDQ(imm(t.factors()*2*codeList), t.run)
		if t.multiples {
			t.repeat(t.word(imm(blockRuns)), func() { t.addRun(ahead) })
		} else {
			t.addRun(ahead)
		}
	})
	for i, sum := range all {
		t.loadInto(sum, at(t.totals).Offset(i*t.bytes()), nil)
	}
}

// factors counts the numbers that a group has for each column: a scale, and perhaps an offset.
func (t *codedTile) factors() int {
	if t.offsets {
		return 2
	}
	return 1
}

func (t *codedTile) addRun(ahead reg.Register) {
	steps, header := t.group/stepCodes, 0
	if t.multiples {
		header = runSteps / steps * t.factors() * codeList
	}
	for group := range runSteps / steps {
		sums := t.sumSteps(at(t.run).Offset(header), group*steps, steps)
		for first := 0; first < len(t.sums[0]); first += t.panel {
			t.addGroup(group, first, sums)
		}
	}
	size := header + t.width*stepCodes*codeList
	if len(t.others) == 0 { // a broad tile is quicker with the CPU's own fetching
		for offset := 0; offset < size+t.factors()*2*codeList; offset += cacheLine {
			t.PREFETCHT0(at(ahead).Offset(offset))
		}
		t.ADDQ(t.field("AheadStep"), ahead)
	}
	t.ADDQ(imm(size), t.run)
	for _, row := range t.left {
		t.ADDQ(imm(t.sizeOf("Rounded")), row)
	}
}

// sumSteps returns the sums of some steps, in 32 bits. Those of codes up to 6 bits wide are added
// up in 16 bits first, which a group of them cannot overflow.
func (t *codedTile) sumSteps(planes operand.Mem, first, count int) [][]vector {
	sums := make([][]vector, len(t.left))
	ones := t.bits(1<<16 | 1)
	for step := first; step < first+count; step++ {
		var lefts []vector
		for _, row := range t.left {
			lefts = append(lefts, t.broadcast(at(row).Offset(step*stepCodes)))
		}
		for v := range t.sums[0] {
			right := t.codes(t.inPanel(planes, v, stepCodes), step)
			for r, left := range lefts {
				pairs := t.apply(t.VPMADDUBSW, right, left)
				if t.width == 8 {
					t.VPMADDWD(ones, pairs, pairs)
				}
				switch {
				case step == first:
					sums[r] = append(sums[r], pairs)
				case t.width == 8:
					t.VPADDD(pairs, sums[r][v], sums[r][v])
				default:
					t.VPADDW(pairs, sums[r][v], sums[r][v])
				}
			}
		}
	}
	if t.width < 8 {
		for _, sum := range slices.Concat(sums...) {
			t.VPMADDWD(ones, sum, sum)
		}
	}
	return sums
}

// codes joins the planes of a step, for one vector of columns.
func (t *codedTile) codes(planes operand.Mem, step int) (codes vector) {
	const list = stepCodes * codeList
	place := 0
	for width := 8; width > 0; width /= 2 {
		if t.width&width == 0 {
			continue
		}
		field := t.load(planes.Offset((place+step*width/8)*list), nil)
		if shift := step*width%8 - place; shift > 0 {
			t.VPSRLW(operand.U8(shift), field, field)
		} else if shift < 0 {
			t.VPSLLW(operand.U8(-shift), field, field)
		}
		if width < 8 {
			t.VPAND(t.uniform(uint32(1<<width-1)<<place*0x01010101), field, field)
		}
		if codes != nil {
			t.VPOR(codes, field, field)
		}
		codes, place = field, place+width
	}
	return codes
}

// addGroup scales a group's sums in the panel that starts at a vector, and adds them to the totals.
func (t *codedTile) addGroup(group, first int, sums [][]vector) {
	factor := func(which, v int) vector {
		f := t.vector()
		t.VCVTPH2PS(t.inPanel(at(t.block).Offset(2*which*codeList), first+v, 2), f)
		if t.multiples {
			multiple := t.vector()
			t.VPMOVSXBD(t.inPanel(at(t.run).Offset((group*t.factors()+which)*codeList), first+v, 1), multiple)
			t.VCVTDQ2PS(multiple, multiple)
			t.VMULPS(multiple, f, f)
		}
		return f
	}
	var scales, offsets []vector
	for v := range t.panel {
		scales = append(scales, factor(0, v))
		if t.offsets {
			offsets = append(offsets, factor(1, v))
		}
	}
	for r, row := range t.left {
		run := t.recordAt(row, "Rounded")
		rowSum := run("Sum")
		if t.group < stepCodes*runSteps {
			rowSum = run("Halves").Offset(group * float)
		}
		rowScale, correction := t.broadcast(run("Scale")), t.broadcast(rowSum)
		for v, sum := range sums[r][first:][:t.panel] {
			total := at(t.totals).Offset((r*len(sums[r]) + first + v) * t.bytes())
			t.VCVTDQ2PS(sum, sum)
			if t.offsets {
				t.VMULPS(rowScale, sum, sum)
				t.VMULPS(scales[v], sum, sum)
				t.VFMADD231PS(offsets[v], correction, sum)
				t.VADDPS(total, sum, sum)
			} else {
				t.VFMADD213PS(correction, rowScale, sum)
				t.VFMADD213PS(total, scales[v], sum)
			}
			t.store(total, sum, nil)
		}
	}
}

// roundRuns takes the greatest magnitude among a run's elements and its pairs' sums to 126, which
// leaves room for both of a pair to round up. It compares their bits, so that NaN is the greatest.
func (g *generator) roundRuns() {
	const greatestCode, leastMagnitude = 126, 0x1p-100
	dst, x := g.word(g.parameter("dst")), g.word(g.parameter("x"))
	run, order := g.recordAt(dst, "Rounded"), g.vector()
	g.MOVQ(operand.U64(0x0703060205010400), reg.RAX)
	g.VMOVQ(reg.RAX, order.AsX())
	g.VPMOVZXBD(order.AsX(), order)
	greater := func(a, b vector) vector { return g.apply(g.VPMAXUD, a, b) }
	g.repeat(g.word(g.parameter("runs")), func() {
		var values []vector
		greatest := g.constant(leastMagnitude)
		for i := range 4 {
			v, swapped := g.load(at(x).Offset(i*g.bytes()), nil), g.vector()
			g.VPERMILPS(operand.U8(0xb1), v, swapped)
			magnitude := func(v vector) vector { return g.apply(g.VANDPS, v, g.uniform(signBit-1)) }
			values, greatest = append(values, v), greater(greatest, greater(magnitude(v), magnitude(g.add(v, swapped))))
		}
		greatest = g.across(greatest, greater)
		inverse, scale := g.div(g.constant(greatestCode), greatest), g.mul(greatest, g.constant(1.0/greatestCode))
		for _, v := range values {
			g.VMULPS(inverse, v, v)
			g.VCVTPS2DQ(v, v)
		}
		packed := g.apply(g.VPACKSSWB, g.apply(g.VPACKSSDW, values[0], values[1]), g.apply(g.VPACKSSDW, values[2], values[3]))
		g.VPERMD(packed, order, packed)
		g.store(run("Codes"), packed, nil)
		g.VMOVSS(scale.AsX(), run("Scale"))

		// Each half of the vector adds up its own codes.
		halves := g.apply(g.VPMADDWD, g.apply(g.VPMADDUBSW, g.bits(0x01010101), packed), g.uniform(1<<16|1))
		for _, shuffle := range []uint8{0x4e, 0xb1} {
			other := g.vector()
			g.VPSHUFD(operand.U8(shuffle), halves, other)
			g.VPADDD(other, halves, halves)
		}
		g.VCVTDQ2PS(halves, halves)
		halves, upper := g.mul(halves, g.mul(scale, g.broadcast(g.parameter("factor")))), g.XMM()
		g.VEXTRACTF128(operand.U8(1), halves, upper)
		g.VMOVSS(halves.AsX(), run("Halves"))
		g.VMOVSS(upper, run("Halves").Offset(float))
		g.VADDSS(halves.AsX(), upper, upper)
		g.VMOVSS(upper, run("Sum"))

		g.ADDQ(imm(4*g.bytes()), x)
		g.ADDQ(imm(g.sizeOf("Rounded")), dst)
	})
}
