package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/dim"
	"github.com/tenon-runtime/tenon/host/internal/ir"
	"github.com/tenon-runtime/tenon/host/internal/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// recurrence carries a state along a sequence.
type recurrence struct {
	// series have time as their first axis. fixed are the same at every step.
	series, state, fixed []*ir.Value
	// step may be called for another graph, so it uses no tensor but those it is given.
	step func(now, state, fixed []*ir.Value) (y *ir.Value, next []*ir.Value)
	// yields is the shape of each y.
	yields []dim.Expr
}

// stepsPerCall are the lengths for which a recurrence is compiled. Any sequence is
// made of them, and the longest makes the trip to the device a small part of the work.
var stepsPerCall = []int{16, 4, 1}

// run returns the ys along a new first axis, and then the last state.
func (r recurrence) run(n *node) []*ir.Value {
	length := r.series[0].Dim(0)
	// A model that streams takes a step or a few at a time, and needs no loop.
	if steps, fixed := length.Constant(); fixed && steps <= stepsPerCall[0] || length.Less(dim.Const(2)) {
		return r.unroll()
	}
	series, state, step := len(r.series), len(r.state), r.step
	f, captured := n.Compose(series+state, 1+state, r.fixed, func(in []*ir.Value) []*ir.Value {
		return recurrence{series: in[:series], state: in[series : series+state], fixed: in[series+state:], step: step}.unroll()
	})
	answers := n.Host(stepThrough(f, series, state), slices.Concat(asValues(r.series...), asValues(r.state...), captured)...)
	results := []*ir.Value{answers[0].(*ir.Value).Reshape(slices.Insert(slices.Clone(r.yields), 0, length)...)}
	for i, initial := range r.state {
		results = append(results, answers[1+i].(*ir.Value).Reshape(initial.Shape...))
	}
	return results
}

func (r recurrence) unroll() []*ir.Value {
	ys := make([]*ir.Value, r.series[0].Dim(0).Static())
	for t := range ys {
		var now []*ir.Value
		for _, series := range r.series {
			now = append(now, itemOf(series, 0, t))
		}
		ys[t], r.state = r.step(now, r.state, r.fixed)
		ys[t] = ys[t].Unsqueeze(0)
	}
	if len(ys) == 0 {
		ys = append(ys, r.state[0].Like(0).Expand(append([]dim.Expr{dim.Zero}, r.yields...)...))
	}
	return append([]*ir.Value{ys[0].Graph.Concat(0, ys...)}, r.state...)
}

// stepThrough calls f on one stretch of the series after another. Its arguments are
// so many series, so many tensors of state, and what f has captured.
func stepThrough(f *lower.Function, series, state int) lower.Step {
	return func(rt lower.Runtime, args []value.Value) []value.Value {
		var ys *value.Tensor
		length, call := args[0].(*value.Tensor).Dims[0], slices.Clone(args)
		carried := call[series : series+state]
		for done, filled := 0, 0; done < length; {
			rt.Poll()
			steps := stepsPerCall[slices.IndexFunc(stepsPerCall, func(steps int) bool { return steps <= length-done })]
			results := callOnRows(rt, f, call, args[:series], done, done+steps)
			y := results[0].(*value.Tensor)
			if ys == nil {
				ys = rt.New(y.DType, append([]int{length}, y.Dims[1:]...)...)
			} else {
				value.Release(carried...)
			}
			done, filled = done+steps, filled+copy(ys.Bytes()[filled:], y.Bytes())
			y.Release()
			copy(carried, results[1:])
		}
		return append([]value.Value{ys}, carried...)
	}
}

// callOnRows calls f with some rows of each series as the first of its arguments.
func callOnRows(rt lower.Runtime, f *lower.Function, args, series []value.Value, from, to int) []value.Value {
	for i, whole := range series {
		rows, err := whole.(*value.Tensor).Rows(from, to)
		ir.Check(err)
		defer rows.Release()
		args[i] = rows
	}
	return rt.Call(f, args...)
}
