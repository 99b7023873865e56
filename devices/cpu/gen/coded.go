package main

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// codedShapes lists the heights of the tiles of each number of panels. A list starts with 1, and
// ends with a divisor of the tallest, so that no tile spans two groups of rounded rows.
type codedShapes [][]int

// coded writes the routines of quantised products.
func (g *generator) coded(d dot, shapes codedShapes) {
	tallest := slices.Max(slices.Concat(shapes...))
	g.settings += fmt.Sprintf("tier.Coded = Coded{Rows: %d, Tiles: map[CodeLayout]*CodedTiles{}}\n", tallest)
	g.rounding(d, tallest)
	for _, l := range codeLayouts {
		lifts := d == vnni && !l.offsets && l.runGroups() == 1
		g.settings += fmt.Sprintf("tier.%s = &CodedTiles{lifted: %t}\n", l.slot(), lifts)
		for panels, heights := range shapes {
			for _, rows := range heights {
				g.routine(fmt.Sprintf("tile%sx%dx%d", l.suffix, rows, panels), "t *Tile, count int", l.tileSlot(rows, panels), func() {
					t := codedTile{tile: g.newTile("Tile", rows, panels*codeList/g.lanes), codeLayout: l, dot: d, lifts: lifts}
					t.runStep = tallest * g.sizeOf("Rounded")
					t.column(t.accumulate)
				})
			}
		}
	}
}

// codedTile sums each group in integers, and then adds that to the tile's own sums, the totals.
type codedTile struct {
	*tile
	codeLayout
	dot dot
	// lifts says that the rows are Lifted, and not Rounded.
	lifts bool
	// runStep is the bytes from one run of a row to the next.
	runStep int
	// left points to a run of the first row, and block and run into the first panel.
	left, block, run reg.Register
	// totals is nil if they stay in registers, and otherwise points to where they wait.
	totals reg.Register
	// others has the bytes from there to each further panel.
	others []reg.Register
}

// inPanel moves a place to the panel of the v-th vector of columns, in a list with entries of a size.
func (t *codedTile) inPanel(place operand.Mem, v, size int) operand.Mem {
	panel, col := v*t.lanes/codeList, v*t.lanes%codeList
	if panel > 0 {
		place = place.Idx(t.others[panel-1], 1)
	}
	return place.Offset(col * size)
}

// row gives the places in a row's current run.
func (t *codedTile) row(r int) record {
	typeName := map[bool]string{false: "Rounded", true: "Lifted"}[t.lifts]
	return func(path string) operand.Mem {
		return t.recordAt(t.left, typeName)(path).Offset(r * t.sizeOf(typeName))
	}
}

// codedSpares is the registers that a tile needs besides its sums and totals.
const codedSpares = 6

func (t *codedTile) accumulate(table operand.Mem, ahead reg.Register) {
	all := slices.Concat(t.sums...)
	if 2*len(all)+codedSpares > t.registers {
		t.totals = t.GP64()
		t.LEAQ(t.AllocLocal((len(all)+1)*t.bytes()).Offset(t.bytes()), t.totals)
		t.ANDQ(imm(-t.bytes()), t.totals)
		t.storeRank(at(t.totals), all, nil)
	}
	for i := 1; i < len(t.sums[0])*t.lanes/codeList; i++ {
		distance := t.GP64()
		t.IMUL3Q(operand.U32(i), t.field("PanelStep"), distance)
		t.others = append(t.others, distance)
	}
	t.left, t.run = t.word(at(t.word(table))), t.word(t.field("B.Data"))
	t.repeat(t.word(t.field("Depth")), func() {
		t.block = t.word(t.run)
		t.ADDQ(imm(t.blockHeader()), t.run)
		if t.multiples {
			t.repeat(t.word(imm(blockRuns)), func() { t.addRun(ahead) })
		} else {
			t.addRun(ahead)
		}
	})
	if t.totals != nil {
		for i, sum := range all {
			t.loadInto(sum, at(t.totals).Offset(i*t.bytes()), nil)
		}
	}
}

func (t *codedTile) addRun(ahead reg.Register) {
	for group := range t.runGroups() {
		t.addGroup(group, t.sumSteps(group*t.groupSteps()))
	}
	if len(t.sums) > 1 || len(t.others) == 0 { // a lone row's broad tile is quicker with the CPU's own fetching
		t.fetchCodes(ahead)
	}
	t.ADDQ(imm(t.runBytes()), t.run)
	t.ADDQ(imm(t.runStep), t.left)
}

// fetchCodes moves ahead by a step, and fetches the lines that it passes in each panel.
func (t *codedTile) fetchCodes(ahead reg.Register) {
	line := t.word(ahead)
	t.ADDQ(t.field("AheadStep"), ahead)
	t.while(line, ahead, func() {
		t.PREFETCHT0(at(line))
		for _, distance := range t.others {
			t.PREFETCHT0(indexed(line, distance))
		}
		t.ADDQ(imm(cacheLine), line)
	})
}

// sumSteps returns the sums of a group's steps, in 32 bits. Without VNNI, those of codes up to
// 6 bits wide are added up in 16 bits first, which a group of them cannot overflow.
func (t *codedTile) sumSteps(first int) [][]vector {
	sums := times(len(t.sums), func(int) []vector { return make([]vector, len(t.sums[0])) })
	if t.dot == vnni {
		for step := range t.groupSteps() {
			t.eachProduct(first+step, func(r, v int, left, right vector) {
				if step == 0 && t.lifts {
					sums[r][v] = t.broadcast(t.row(r)("Start"))
				} else if step == 0 {
					sums[r][v] = t.bits(0)
				}
				t.VPDPBUSD(left, right, sums[r][v])
			})
		}
		return sums
	}
	ones := t.bits(1<<16 | 1)
	for step := range t.groupSteps() {
		t.eachProduct(first+step, func(r, v int, left, right vector) {
			pairs, add := t.apply(t.VPMADDUBSW, right, left), t.VPADDW
			if t.width == 8 {
				t.VPMADDWD(ones, pairs, pairs)
				add = t.VPADDD
			}
			if step == 0 {
				sums[r][v] = pairs
			} else {
				add(pairs, sums[r][v], sums[r][v])
			}
		})
	}
	if t.width < 8 {
		for _, sum := range slices.Concat(sums...) {
			t.VPMADDWD(ones, sum, sum)
		}
	}
	return sums
}

// eachProduct gives body a step of each row and each vector of columns. The fewer of the two stay in registers.
func (t *codedTile) eachProduct(step int, body func(r, v int, left, right vector)) {
	rows, vectors := len(t.sums), len(t.sums[0])
	left := func(r int) vector { return t.broadcast(t.row(r)("Codes").Offset(step * stepCodes)) }
	right := func(v int) vector { return t.codes(v, step) }
	if rows < vectors {
		lefts := times(rows, left)
		for v := range vectors {
			right := right(v)
			for r, left := range lefts {
				body(r, v, left, right)
			}
		}
		return
	}
	rights := times(vectors, right)
	for r := range rows {
		left := left(r)
		for v, right := range rights {
			body(r, v, left, right)
		}
	}
}

// codes joins the planes of a step, for one vector of columns.
func (t *codedTile) codes(v, step int) (codes vector) {
	for _, f := range t.fields(step) {
		part := t.load(t.inPanel(at(t.run).Offset(f.offset), v, stepCodes), nil)
		if f.shift > 0 {
			t.VPSRLD(operand.U8(f.shift), part, part)
		} else if f.shift < 0 {
			t.VPSLLD(operand.U8(-f.shift), part, part)
		}
		if t.width < 8 {
			t.VANDPS(t.uniform(uint32(f.mask)*eachByte), part, part)
		}
		if codes != nil {
			t.VORPS(codes, part, part)
		}
		codes = part
	}
	return codes
}

// factor returns a group's scales (0) or offsets (1), for one vector of columns.
func (t *codedTile) factor(group, which, v int) vector {
	f := t.vector()
	t.VCVTPH2PS(t.inPanel(at(t.block).Offset(2*which*codeList), v, 2), f)
	if t.multiples {
		multiple := t.vector()
		t.VPMOVSXBD(t.inPanel(at(t.run).Offset((group*t.factors()+which)*codeList), v, 1), multiple)
		t.VCVTDQ2PS(multiple, multiple)
		t.VMULPS(multiple, f, f)
	}
	return f
}

// addGroup scales a group's sums, and adds them to the totals. It takes as many vectors of columns
// at once as there are registers for their factors, beside the sums and a row's two.
func (t *codedTile) addGroup(group int, sums [][]vector) {
	vectors := len(sums[0])
	taken := len(sums)*vectors + 2
	if t.totals == nil {
		taken += len(sums) * vectors
	}
	span := min(vectors, (t.registers-taken)/t.factors())
	for first := 0; first < vectors; first += span {
		factors := times(min(span, vectors-first), func(v int) []vector {
			return times(t.factors(), func(which int) vector { return t.factor(group, which, first+v) })
		})
		for r := range sums {
			rowScale, correction := t.broadcast(t.row(r)("Scale")), t.broadcast(t.correction(r, group))
			for v, f := range factors {
				sum := sums[r][first+v]
				if !t.lifts {
					t.VCVTDQ2PS(sum, sum)
				}
				if t.offsets {
					t.VMULPS(rowScale, sum, sum)
				} else {
					t.VFMADD213PS(correction, rowScale, sum)
				}
				t.addToTotal(r, first+v, rank{sum, correction}, f)
			}
		}
	}
}

// addToTotal adds each factor times its term. It may overwrite the first term.
func (t *codedTile) addToTotal(r, v int, terms, factors rank) {
	total, place := t.sums[r][v], at(t.totals).Offset((r*len(t.sums[0])+v)*t.bytes())
	if t.totals == nil {
		t.VFMADD231PS(factors[0], terms[0], total)
	} else {
		total = terms[0]
		t.VFMADD213PS(place, factors[0], total)
	}
	if t.offsets {
		t.VFMADD231PS(factors[1], terms[1], total)
	}
	if t.totals != nil {
		t.store(place, total, nil)
	}
}

// correction is the place of what a row's group adds to its scaled sum, or multiplies the offsets by.
func (t *codedTile) correction(r, group int) operand.Mem {
	switch {
	case t.lifts:
		return t.row(r)("Drop")
	case t.runGroups() > 1:
		return t.row(r)("Halves").Offset(group * float)
	}
	return t.row(r)("Sum")
}
