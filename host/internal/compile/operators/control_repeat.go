package operators

import (
	"errors"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// This file has a device make many trips of a small body in one job.

const (
	// mostTrips bounds a job, so that an endless loop lets other runs have its stream, and a
	// device's death loses little.
	mostTrips = 4 << 10
	// largestStates bounds the bytes that each trip hands to the next. Copying more takes longer
	// than going back to the host.
	largestStates = 128 << 10
	// largestGuess bounds the bytes of a job's stacks, if the body may stop before it fills them.
	largestGuess = 256 << 10
	// repeatAttempts lets a first trip give the states their lasting shapes.
	repeatAttempts = 2
)

// trip is what the inputs of a body are made from.
type trip struct {
	number, condition *ir.Tensor
	// given are the same for every trip.
	states, given []*ir.Tensor
}

// repeated makes a body's function into the one that [trips.repeat] calls.
// Its arguments are the most trips to make, the number of the first, the states, the given
// tensors and what the body captures. If conditional is set, the body's first output says
// whether to go on.
func repeated(f *lower.Function, body *lower.Body, states, given int, conditional bool, inputs func(trip) []*ir.Tensor) *lower.Function {
	enter := func(n *node) []value.Value {
		args := n.Inputs()
		count, condition := n.BeginLoop()
		for i := range states {
			args[2+i] = args[2+i].Carry()
		}
		n.Loop.Trips = n.Expr(0).Max(dim.One)
		return asValues(inputs(trip{count.Add(args[1]), condition, args[2:][:states], args[2+states:]})...)
	}
	return f.Tentative(body, 2+states+given, enter, func(n *node) value.Value {
		outputs := slices.Clone(n.Loop.Carried[:2])
		for i := range n.NumInputs() {
			outputs = append(outputs, n.In(i))
		}
		if conditional {
			outputs = slices.Replace(outputs, 1, 3, outputs[2].Reshape())
		}
		fitLoop(n.Loop, outputs)
		return value.Sequence(asValues(outputs...))
	})
}

// fitLoop fails unless a device can keep a trip's outputs, and has the trips of a job fit their stacks.
func fitLoop(loop *ir.Loop, outputs []*ir.Tensor) {
	var states, rows dim.Expr
	for i, v := range outputs {
		if v.DType == abi.String || v.DType.Bits() < 8 {
			ir.Fail("a device cannot keep %v", v)
		}
		size := v.Len().Times(v.DType.Size(1))
		if i >= len(loop.Carried) {
			rows = rows.Add(size)
			continue
		}
		if old := loop.Carried[i]; v.DType != old.DType || !slices.EqualFunc(v.Shape, old.Shape, dim.Expr.Is) {
			ir.Fail("a trip turns %v into %v", old, v)
		}
		states = states.Add(size)
	}
	if dim.Const(largestStates).Less(states) {
		ir.Fail("a trip hands on %v bytes", states)
	}
	if always, _ := outputs[1].Uniform(); always == 0 && outputs[1].Base() != loop.Carried[1] {
		loop.Trips = loop.Trips.Min(dim.Const(largestGuess).Div(rows.Max(dim.One)).Max(dim.One))
	}
}

// repeat has the device make some of the trips from first up to limit, and returns how many it
// made and whether the body would go on. It makes none if the body needs the host.
func (t *trips) repeat(first, limit int, given ...value.Value) (made int, proceed bool) {
	if t.refusals == repeatAttempts {
		return 0, true
	}
	most := min(limit-first, t.most)
	bounds := []value.Value{hostInts(t.rt, []int{most}), hostInts(t.rt, []int{first})}
	answer := t.rt.Call(t.repeated, t.arguments(bounds, given)...)
	value.Release(bounds...)
	if len(answer) == 0 {
		t.refusals++
		return 0, true
	}
	results := answer[0].(value.Sequence)
	made, proceed = hostScalar(results[0]), hostScalar(results[1]) != 0
	value.Release(results[:2]...)
	stacks := results[2+len(t.state):]
	if made < 1 || made > most || len(stacks) > 0 && made > hostTensor(stacks[0]).Dims[0] {
		ir.Check(errors.New("the device miscounted the trips of a loop"))
	}
	for _, stack := range stacks {
		rows := hostTensor(stack)
		rows.Dims = slices.Concat([]int{made}, rows.Dims[1:])
	}
	t.most = made // so that a device which stops early leaves no more stacks half empty
	t.advance(results[2:])
	return made, proceed
}
