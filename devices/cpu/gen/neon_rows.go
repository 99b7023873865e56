package main

import "math"

// sweep runs body on whole vectors and then on single elements, and uses up count.
func (n *neon) sweep(count *register, body func(lanes int)) {
	for _, lanes := range []int{whole, single} {
		n.consume(count, lanes, func() { body(lanes) })
	}
}

// eachRow runs body on each row of the named Grid parameters. It may change the
// registers that hold the count of columns and the rows' addresses.
func (n *neon) eachRow(grids []string, body func(cols *register, rows []*register)) {
	n.useConstants()
	starts, rows := make([]*register, len(grids)), make([]*register, len(grids))
	for i, grid := range grids {
		starts[i] = n.parameter(grid + ".Data")
	}
	n.repeat(n.parameter("rows"), func() {
		for i, grid := range grids {
			rows[i] = n.copy(starts[i])
			n.move(starts[i], n.parameter(grid+".Row"))
		}
		body(n.parameter("cols"), rows)
	})
}

func (n *neon) unary(name string, f func(*register) *register) {
	n.routine("unary"+name, "dst, x Grid, rows, cols int", "Unary[abi."+name+"]", func() {
		n.eachRow([]string{"dst", "x"}, func(cols *register, rows []*register) {
			n.sweep(cols, func(lanes int) { n.write(rows[0], f(n.read(rows[1], lanes)), lanes) })
		})
	})
}

// stream gets the next elements of a row.
type stream func(lanes int) *register

func (n *neon) binary(name string, f func(a, b *register) *register) {
	// open writes body twice: for a row that is one element, and for one that is not.
	open := func(grid string, row *register, body func(stream)) {
		n.either(n.parameter(grid+".Col"), func() {
			v := n.load(row, single, nil)
			body(func(int) *register { return v })
		}, func() {
			body(func(lanes int) *register { return n.read(row, lanes) })
		})
	}
	n.routine("binary"+name, "dst, a, b Grid, rows, cols int", "Binary[abi."+name+"]", func() {
		n.eachRow([]string{"dst", "a", "b"}, func(cols *register, rows []*register) {
			open("a", rows[1], func(a stream) {
				open("b", rows[2], func(b stream) {
					n.sweep(cols, func(lanes int) { n.write(rows[0], f(a(lanes), b(lanes)), lanes) })
				})
			})
		})
	})
}

func (n *neon) folds() {
	same := func(x *register) *register { return x }
	n.fold("foldAdd", "Fold[abi.Add]", 0, fadd, same)
	n.fold("foldMax", "Fold[abi.Max]", math.Inf(-1), fmax, same)
	n.fold("foldMin", "Fold[abi.Min]", math.Inf(1), fmin, same)
	n.fold("sumSquares", "SumSquares", 0, fadd, func(x *register) *register { return n.mul(x, x) })

	n.routine("expSum", "dst, x Grid, shifts, sums *float32, rows, cols int", "ExpSum", func() {
		shifts, sums := n.parameter("shifts"), n.parameter("sums")
		n.eachRow([]string{"dst", "x"}, func(cols *register, rows []*register) {
			shift := n.read(shifts, single)
			n.foldRow(sums, cols, 0, fadd, func(lanes int) *register {
				e := n.formulas().decay(n.sub(n.read(rows[1], lanes), shift))
				n.write(rows[0], e, lanes)
				return e
			})
		})
	})
}

func (n *neon) fold(name, slot string, identity float64, op opcode, term func(*register) *register) {
	n.routine(name, "dst *float32, x Grid, rows, cols int", slot, func() {
		dst := n.parameter("dst")
		n.eachRow([]string{"x"}, func(cols *register, rows []*register) {
			n.foldRow(dst, cols, identity, op, func(lanes int) *register { return term(n.read(rows[0], lanes)) })
		})
	})
}

// foldRow folds a row into the element at dst, and moves dst to the next.
func (n *neon) foldRow(dst, cols *register, identity float64, op opcode, next stream) {
	total := n.constant(identity)
	pair := func() *register { return n.apply(op, next(whole), next(whole)) }
	// Four vectors at a time, so that only one step in four waits for the total.
	n.consume(cols, 4*whole, func() { n.encode(op, total, total, n.apply(op, pair(), pair())) })
	n.consume(cols, whole, func() { n.encode(op, total, total, next(whole)) })
	total = n.across(op, total)
	n.consume(cols, single, func() { n.encode(op, total, total, next(single)) })
	n.write(dst, n.apply(op, total, n.load(dst, single, nil)), single)
}

// transpose works on squares of 4.
func (n *neon) transpose() {
	n.routine("transpose", "dst, x Grid, rows, cols int", "transpose", func() {
		from, to := n.parameter("x.Data"), n.parameter("dst.Data")
		fromStep, toStep := n.parameter("x.Row"), n.parameter("dst.Row")
		zip := func(a, b *register) (low, high *register) {
			return n.vector("VZIP1 V%d.S4, V%d.S4, V%d.S4", b, a), n.vector("VZIP2 V%d.S4, V%d.S4, V%d.S4", b, a)
		}
		n.consume(n.parameter("rows"), whole, func() {
			in, out := n.copy(from), n.copy(to)
			n.consume(n.parameter("cols"), whole, func() {
				row := n.copy(in)
				var v [whole]*register
				for i := range v {
					v[i] = n.load(row, whole, fromStep)
				}
				for range 2 {
					a, b := zip(v[0], v[2])
					c, d := zip(v[1], v[3])
					v = [whole]*register{a, b, c, d}
				}
				for _, column := range v {
					n.store(out, column, whole, toStep)
				}
				n.move(in, neonBytes)
			})
			n.emit("ADD R%d<<2, R%d", fromStep, from)
			n.move(to, neonBytes)
		})
	})
}
