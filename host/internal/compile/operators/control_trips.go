package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// trips is a body that is called again and again: the state that each call hands to
// the next, and the rows that each adds to the scan outputs.
type trips struct {
	rt              lower.Runtime
	body, repeated  *lower.Function
	scanned         []lower.Port
	state, captured []value.Value
	// owned is set once the state comes from the body, and is ours to release.
	owned bool
	// rows has the stacks of rows of each scan output.
	rows [][]value.Value
	// most bounds the trips of a call of repeated, and refusals counts the calls that made none.
	most, refusals int
}

func newTrips(rt lower.Runtime, body, repeated *lower.Function, scanned []lower.Port, state, captured []value.Value) *trips {
	return &trips{
		rt: rt, body: body, repeated: repeated, most: mostTrips, scanned: scanned, rows: make([][]value.Value, len(scanned)),
		state: asLists(rt, state), captured: asLists(rt, captured),
	}
}

// asLists hides the items of sequences, so that a body is compiled once for all
// lengths, and a call takes no time for the items that it does not touch.
func asLists(rt lower.Runtime, values []value.Value) []value.Value {
	hidden := make([]value.Value, len(values))
	for i, v := range values {
		if items, ok := v.(value.Sequence); ok {
			v = hostList(rt, items)
		}
		hidden[i] = v
	}
	return hidden
}

// arguments puts the state among the body's other inputs.
func (t *trips) arguments(before, after []value.Value) []value.Value {
	return slices.Concat(before, t.state, after, t.captured)
}

// advanceOnce is advance for a call of the body, whose rows become stacks of one.
func (t *trips) advanceOnce(results []value.Value) {
	for _, v := range results[len(t.state):] {
		row := hostTensor(v)
		row.Dims = append([]int{1}, row.Dims...)
	}
	t.advance(results)
}

// advance takes over the new state and the stacks of rows that one call returned.
func (t *trips) advance(results []value.Value) {
	if t.owned {
		value.Release(t.state...)
	}
	state, rows := results[:len(t.state)], results[len(t.state):]
	t.state, t.owned = asLists(t.rt, state), true
	for _, v := range state {
		if _, replaced := v.(value.Sequence); replaced {
			value.Release(v)
		}
	}
	for i, row := range rows {
		t.rows[i] = append(t.rows[i], row)
	}
}

// stack returns the scan outputs, after one trip or more.
func (t *trips) stack() []value.Value {
	outputs := make([]value.Value, len(t.rows))
	for i, rows := range t.rows {
		if only := hostTensor(rows[0]); len(rows) == 1 && 2*only.Size() >= len(only.Block.Bytes()) {
			outputs[i] = only // it wastes too little of its block to be worth a copy
			continue
		}
		outputs[i] = hostJoin(t.rt, rows, 0, false)
		value.Release(rows...)
	}
	return outputs
}

// stackNone returns the scan outputs of no trips. Their rows are as the body would
// give them for the arguments or, where only a run could tell, as it declares them.
func (t *trips) stackNone(args []value.Value) []value.Value {
	if len(t.scanned) == 0 {
		return nil
	}
	foreseen := t.body.Foresee(args)
	outputs := make([]value.Value, len(t.scanned))
	for i, port := range t.scanned {
		if foreseen != nil {
			row := hostTensor(foreseen[len(foreseen)-len(t.scanned)+i])
			outputs[i] = t.rt.New(row.DType, append([]int{0}, row.Dims...)...)
			continue
		}
		if port.Type == nil || port.Type.DType == 0 {
			ir.Fail("it makes no trip, and its body does not declare the type of %q", port.Name)
		}
		dims := []int{0}
		for _, declared := range port.Type.Shape {
			dims = append(dims, max(declared.Size, 0))
		}
		outputs[i] = t.rt.New(port.Type.DType, dims...)
	}
	return outputs
}
