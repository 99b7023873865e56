package simd

import "unsafe"

// listedRun is the steps that one entry of places lists.
const listedRun = 8

// places has, for each set of a run's steps, their offsets in bytes.
var places = func() (table [1 << listedRun][listedRun]uint16) {
	for set := range table {
		offsets := table[set][:0]
		for step := range listedRun {
			if set>>step&1 == 1 {
				offsets = append(offsets, uint16(step*Float))
			}
		}
	}
	return table
}()

// CanSkip reports whether the tier has sparse tiles for a product of so many rows and such a depth.
func (tier *Tier) CanSkip(rows, depth int) bool {
	return tier.listSteps != nil && rows > LowRows && depth%listedRun == 0
}

// ListSteps makes a [Tile.List] for rows rows of t.A, and returns how many steps it has. The
// memory must have two entries for each step of each tile.
func (tier *Tier) ListSteps(memory []uint16, l *Listing, t *Tile, rows int) (steps int) {
	count, height, tall := evenTiles(rows)
	l.Depth, l.Places = t.Depth, unsafe.Pointer(&places)
	for i, row := 0, 0; i < count; i, row = i+1, row+height {
		if i == tall {
			height--
		}
		for tap := range t.Taps {
			pointers := unsafe.Slice(At[uintptr](t.A, tap, row), height)
			for r := range l.Rows {
				l.Rows[r] = pointers[min(r, height-1)]
			}
			list := memory[1:][:t.Depth+listedRun]
			start := uintptr(unsafe.Pointer(&list[0]))
			l.End = start
			tier.listSteps(l)
			list = inWholeTurns(list[:(l.End-start)/unsafe.Sizeof(list[0])])
			memory[0], memory = uint16(len(list)), memory[1+len(list):]
			steps += len(list)
		}
	}
	return steps
}

// inWholeTurns pads a list with a step that it leaves out, which adds nothing however often it is taken.
func inWholeTurns(list []uint16) []uint16 {
	if len(list)%listTurn == 0 {
		return list
	}
	absent := 0
	for absent < len(list) && int(list[absent]) == absent*Float {
		absent++
	}
	for len(list)%listTurn != 0 {
		list = append(list, uint16(absent*Float))
	}
	return list
}

// MultiplyListed is [Tier.Multiply] for a whole panel of finite weights and a t.List of so many steps.
func (tier *Tier) MultiplyListed(t *Tile, rows, steps, aheadBytes int) {
	count, height, tall := evenTiles(rows)
	t.spreadFetches(aheadBytes, steps*tier.Panel*Float, height)
	tier.sparseTiles[height-1](t, tall)
	if tall < count {
		t.skipRows(tall * height)
		tier.sparseTiles[height-2](t, count-tall)
	}
}
