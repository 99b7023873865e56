package main

import "fmt"

// neonCodedRows is the height of the tallest tile. Its totals take 16 registers, a run of each
// row 8, and the sums of one vector of columns 4.
const neonCodedRows = 4

// coded writes the routines of quantised products.
func (n *neon) coded() {
	n.settings += fmt.Sprintf("tier.Coded = Coded{Rows: %d, SignedBytes: true, Tiles: map[CodeLayout]*CodedTiles{}}\n", neonCodedRows)
	n.routine("round", roundParameters, "Coded.round", n.roundRuns)
	for _, l := range codeLayouts {
		n.settings += fmt.Sprintf("tier.%s = new(CodedTiles)\n", l.slot())
		for rows := 1; rows <= neonCodedRows; rows++ {
			n.tile(fmt.Sprintf("tile%sx%d", l.suffix, rows), l.tileSlot(rows, 1), "Tile", rows, codeList/whole, func(t *neonTile) {
				t.useConstants()
				t.column((&neonCodedTile{neonTile: t, codeLayout: l}).accumulate)
			})
		}
	}
}

// neonCodedTile sums each group in integers, a vector of columns at a time.
type neonCodedTile struct {
	*neonTile
	codeLayout
	// left points to a run of the first row, and block and run into the panel.
	left, block, run *register
}

func (t *neonCodedTile) accumulate(table, ahead *register) {
	t.left, t.run = t.word("MOVD (R%d), R%d", table), t.field("Tile_B+Grid_Data")
	aheadStep := t.field("Tile_AheadStep")
	addRun := func() {
		for group := range t.runGroups() {
			t.addGroup(group)
		}
		line := t.copy(ahead)
		t.move(ahead, aheadStep)
		t.loop(func(top string) {
			t.emit("PRFM (R%d), PLDL1KEEP", line)
			t.move(line, cacheLine)
			t.emit("CMP R%d, R%d", ahead, line)
			t.emit("BLT %s", top)
		})
		t.move(t.run, t.runBytes())
		t.emit("ADD $(%d*Rounded__size), R%d", neonCodedRows, t.left)
	}
	t.repeat(t.field("Tile_Depth"), func() {
		t.block = t.copy(t.run)
		t.move(t.run, t.blockHeader())
		if t.multiples {
			t.repeat(t.word("MOVD $%d, R%d", blockRuns), addRun)
		} else {
			addRun()
		}
	})
}

// fromRow loads 16 bytes of a row's run, from an offset past a field.
func (t *neonCodedTile) fromRow(r int, field string, offset int) *register {
	return t.vector("FMOVQ (%d*Rounded__size+Rounded_%s+%d)(R%d), F%d", r, field, offset, t.left)
}

func (t *neonCodedTile) addGroup(group int) {
	lefts := times(t.rows, func(r int) []*register {
		return times(t.group/neonBytes, func(i int) *register { return t.fromRow(r, "Codes", group*t.group+i*neonBytes) })
	})
	// The four floats that follow a run's codes are Scale, Sum and Halves.
	const scaleLane, sumLane, halvesLane = 0, 1, 2
	correctionLane := sumLane
	if t.runGroups() > 1 {
		correctionLane = halvesLane + group
	}
	for v := range t.vectors {
		sums := times(t.rows, func(int) *register { return t.constant(0) })
		for step := range t.groupSteps() {
			right := t.codes(v, group*t.groupSteps()+step)
			for r, sum := range sums {
				t.encode(sdotLane.lane(step%whole), sum, right, lefts[r][step/whole])
			}
		}
		factors := times(t.factors(), func(which int) *register { return t.factor(group, which, v) })
		for r, sum := range sums {
			run, total := t.fromRow(r, "Scale", 0), t.sums[r][v]
			t.encode(fmulLane.lane(scaleLane), sum, t.update(sum, scvtf), run)
			if t.offsets {
				t.encode(fmlaLane.lane(correctionLane), total, factors[1], run)
			} else if t.width < 8 { // whole bytes are signed, so their zero is 0
				t.encode(fadd, sum, sum, t.vector("VDUP V%d.S[%d], V%d.S4", run, correctionLane))
			}
			t.neon.accumulate(total, sum, factors[0])
		}
	}
}

// codes joins the planes of a step, for one vector of columns.
func (t *neonCodedTile) codes(v, step int) (codes *register) {
	for _, f := range t.fields(step) {
		part := t.loadAt(t.run, f.offset+v*neonBytes)
		if f.shift > 0 {
			t.emit("VUSHR $%d, V%[2]d.B16, V%[2]d.B16", f.shift, part)
		} else if f.shift < 0 {
			t.emit("VSHL $%d, V%[2]d.B16, V%[2]d.B16", -f.shift, part)
		}
		if codes != nil {
			t.emit("VBIT V%d.B16, V%d.B16, V%d.B16", t.bits(uint32(f.mask)*eachByte), part, codes)
			continue
		}
		if codes = part; f.mask != 0xff>>f.shift { // or else the shift has left only the field
			t.emit("VAND V%d.B16, V%[2]d.B16, V%[2]d.B16", t.bits(uint32(f.mask)*eachByte), codes)
		}
	}
	return codes
}

// factor returns a group's scales (0) or offsets (1), for one vector of columns.
func (t *neonCodedTile) factor(group, which, v int) *register {
	f := t.loadAs(neonHalves[0], t.block, which*t.vectors+v)
	if t.multiples {
		multiples := t.vector("FMOVS %d(R%d), F%d", (group*t.factors()+which)*codeList+v*whole, t.run)
		t.encode(fmul, f, f, t.update(multiples, sxtlBytes, sxtlShorts, scvtf))
	}
	return f
}

// roundRuns compares the bits of magnitudes, so that NaN is the greatest.
func (n *neon) roundRuns() {
	n.useConstants()
	dst, x, factor := n.parameter("dst"), n.parameter("x"), n.spread("factor")
	store := func(op string, v *register, field string, offset int) {
		n.emit("%s F%d, (Rounded_%s+%d)(R%d)", op, v, field, offset, dst)
	}
	addPairs := func(a, b *register) *register { return n.vector("VADDP V%d.S4, V%d.S4, V%d.S4", b, a) }
	n.repeat(n.parameter("runs"), func() {
		values := times(runSteps, func(int) *register { return n.read(x, whole) })
		greatest := n.constant(leastMagnitude)
		for _, v := range values {
			n.encode(umax, greatest, greatest, n.abs(v))
		}
		greatest = n.across(umax, greatest)
		inverse, scale := n.div(n.constant(greatestCode), greatest), n.mul(greatest, n.constant(1.0/greatestCode))
		for _, v := range values {
			n.encode(fmul, v, v, inverse)
			n.update(v, fcvtns)
		}
		sums := times(2, func(half int) *register {
			codes, sum := n.lowBytes(values[half*whole:]), n.constant(0)
			store("FMOVQ", codes, "Codes", half*neonBytes)
			n.encode(sdot, sum, codes, n.bits(eachByte))
			return sum
		})
		pairs := addPairs(sums[0], sums[1])
		halves := n.mul(n.update(addPairs(pairs, pairs), scvtf), n.mul(scale, factor))
		store("FMOVS", scale, "Scale", 0)
		store("FMOVD", halves, "Halves", 0)
		store("FMOVS", n.add(halves, n.vector("VREV64 V%d.S4, V%d.S4", halves)), "Sum", 0)
		n.emit("ADD $(%d*Rounded__size), R%d", neonCodedRows, dst)
	})
}
