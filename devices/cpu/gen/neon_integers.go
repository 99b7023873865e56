package main

import "slices"

// signFlip makes four unsigned bytes signed, by taking 128 from each.
const signFlip = 0x80 * eachByte

func (n *neon) integers() {
	n.describeIntegers("Integers", neonISA, stepCodes)
	n.everyTile("integerTile", "Integers.tiles", "IntegerTile", (*neonTile).integerColumn)
	n.routine("integerStage", stageParameters, "Integers.Stage", n.stage)
}

// integerColumn takes 128 from A and from its zero points, since SDOT wants both sides signed.
func (t *neonTile) integerColumn() {
	t.useConstants()
	field := func(name string) *register { return t.field("IntegerTile_" + name) }
	a, ahead, rowZeros, rowSums := field("A+Grid_Data"), field("Ahead"), field("RowZeros"), field("RowSums")
	addend, c := field("Addend+Grid_Data"), field("C+Grid_Data")
	t.repeat(t.parameter("count"), func() {
		t.clearSums()
		t.accumulateIntegers(a, ahead)
		t.subtractOuter(rowZeros, field("ColSums"), 128)
		colZeros := field("ColZeros")
		t.nonzero(colZeros, func() { t.subtractOuter(rowSums, colZeros, 0) })
		scales := field("Scales")
		t.nonzero(scales, func() {
			t.scale(scales, field("Biases"))
			t.addGrid("IntegerTile_Addend", addend)
			t.clamp("IntegerTile_Clamp", slices.Concat(t.sums...))
		})
		t.storeGrid("IntegerTile_C", c)
	})
	t.emit("MOVD R%d, IntegerTile_Ahead(R%d)", ahead, t.base)
}

// accumulateIntegers adds the products to the sums, and moves a to the next tile.
func (t *neonTile) accumulateIntegers(a, ahead *register) {
	rowStep := t.field("IntegerTile_A+Grid_Row")
	rows := times(t.rows, func(int) *register {
		row := t.copy(a)
		t.move(a, rowStep)
		return row
	})
	b, aheadStep, flip := t.field("IntegerTile_B"), t.field("IntegerTile_AheadStep"), t.bits(signFlip)
	t.sweep(t.field("IntegerTile_Steps"), func(steps int) {
		left := times(t.rows, func(r int) *register { return t.xor(t.read(rows[r], steps), flip) })
		t.steps(sdotLane, left, steps, floats, b, t.vectors*neonBytes) // a step's bytes load as a float does
		for range steps {
			t.emit("PRFM (R%d), PLDL2KEEP", ahead)
			t.move(ahead, aheadStep)
		}
	})
}

// subtractOuter takes from each sum the product of its column's integer and its row's, less an offset.
// It moves byRow to the next tile.
func (t *neonTile) subtractOuter(byRow, byColumn *register, offset uint32) {
	cols := times(t.vectors, func(v int) *register { return t.loadAt(byColumn, v*neonBytes) })
	less := t.bits(offset)
	for _, sums := range t.sums {
		factor := t.vector("VSUB V%d.S4, V%d.S4, V%d.S4", less, t.read(byRow, single))
		for v, sum := range sums {
			t.encode(mls, sum, cols[v], factor)
		}
	}
}

// scale turns the sums into floats, with their columns' scales and biases.
func (t *neonTile) scale(scales, biases *register) {
	for v := range t.vectors {
		scale, bias := t.loadAt(scales, v*neonBytes), t.loadAt(biases, v*neonBytes)
		for _, sums := range t.sums {
			t.encode(fmul, sums[v], t.update(sums[v], scvtf), scale)
			t.encode(fadd, sums[v], sums[v], bias)
		}
	}
}

func (n *neon) stage() {
	sums, flip := n.parameter("sums"), n.vector("VDUP V%d.B[0], V%d.B16", n.spread("flip"))
	n.eachRow([]string{"dst", "x"}, func(cols *register, rows []*register) {
		total, ones := n.constant(0), n.bits(eachByte)
		n.consume(cols, neonBytes, func() {
			codes := n.xor(n.read(rows[1], whole), flip)
			n.encode(udot, total, codes, ones)
			n.write(rows[0], codes, whole)
		})
		n.write(sums, n.vector("VADDV V%d.S4, V%d", total), single)
	})
}
