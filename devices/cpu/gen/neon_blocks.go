package main

import "fmt"

func (n *neon) blocks() {
	for _, bits := range []int{4, 8} {
		n.settings += fmt.Sprintf("tier.Blocks%d.DotPanels = 1\n", bits)
		n.routine(fmt.Sprint("unpack", bits), unpackParameters, fmt.Sprintf("Blocks%d.Unpack", bits), func() {
			dst := n.parameter("dst")
			n.eachWeightRow(bits, func(weights []*register) {
				for _, w := range weights {
					n.write(dst, w, whole)
				}
			})
		})
		n.routine(fmt.Sprint("dot", bits), dotParameters, fmt.Sprintf("Blocks%d.Dot", bits), func() {
			dst, a := n.parameter("dst"), n.parameter("a")
			sums := n.loadPanel(dst)
			n.eachWeightRow(bits, func(weights []*register) {
				left := n.read(a, single)
				for v, sum := range sums {
					n.accumulate(sum, weights[v], left)
				}
			})
			for _, sum := range sums {
				n.write(dst, sum, whole)
			}
		})
	}
}

func (n *neon) loadPanel(row *register) []*register {
	return times(neonISA.panel, func(v int) *register { return n.loadAt(row, v*neonBytes) })
}

// eachWeightRow walks down the panel of the parameter b, and gives body each row of weights.
func (n *neon) eachWeightRow(bits int, body func(weights []*register)) {
	n.useConstants()
	b, mask := n.structure("b"), n.bits(1<<bits-1)
	// reader returns a function that loads the next row of a grid.
	reader := func(grid string) func() []*register {
		row, step := b.field(grid+"+Grid_Data"), b.field(grid+"+Grid_Row")
		return func() []*register {
			defer n.move(row, step)
			return n.loadPanel(row)
		}
	}
	nextCodes, nextScales, nextZeros := reader("Blocks_Codes"), reader("Blocks_Scales"), reader("Blocks_Zeros")
	n.repeat(b.field("Blocks_Count"), func() {
		scales, zeros := nextScales(), nextZeros()
		n.repeat(b.field("Blocks_Words"), func() {
			words := nextCodes()
			for i := range 32 / bits {
				body(times(len(words), func(v int) *register {
					if i > 0 {
						n.emit("VUSHR $%d, V%[2]d.S4, V%[2]d.S4", bits, words[v])
					}
					code := n.update(n.vector("VAND V%d.B16, V%d.B16, V%d.B16", mask, words[v]), scvtf)
					return n.mul(n.sub(code, zeros[v]), scales[v])
				}))
			}
		})
	})
}
