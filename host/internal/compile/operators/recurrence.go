package operators

import (
	"math/bits"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// recurrence carries a state along a sequence.
type recurrence struct {
	// series have time as their first axis. fixed are the same at every step.
	series, state, fixed []*ir.Tensor
	step                 stepFunc
	// yields is the shape of each y.
	yields []dim.Expr
}

// A stepFunc may be called for another graph, so it uses no tensor but those it is given.
type stepFunc func(now, state, fixed []*ir.Tensor) (y *ir.Tensor, next []*ir.Tensor)

const (
	// longestCall is the most time steps in one program. A sequence runs in chunks of this length,
	// then of smaller powers of two. Longer chunks save little, and are slow to compile.
	longestCall = 32
	// longestInline is the longest fixed sequence that is unrolled in the model's own graph.
	longestInline = 16
)

// runTogether runs recurrences of the same length and layout in one device program.
// For each it returns the ys, stacked along a new first axis, and then the last state.
func runTogether(n *node, all ...recurrence) (results [][]*ir.Tensor) {
	length := all[0].series[0].Dim(0)
	if n.Abstract {
		for _, r := range all {
			results = append(results, r.abstract())
		}
		return results
	}
	// A model that streams takes a step or a few at a time, and needs no loop.
	if steps, fixed := length.Constant(); fixed && steps <= longestInline || length.Less(dim.Const(2)) {
		for _, r := range all {
			results = append(results, r.unroll())
		}
		return results
	}
	var series, state, fixed []*ir.Tensor
	var steps []stepFunc
	for _, r := range all {
		series, state, fixed, steps = append(series, r.series...), append(state, r.state...), append(fixed, r.fixed...), append(steps, r.step)
	}
	f, captured := n.Compose(len(series)+len(state), len(all)+len(state), fixed, unrollEach(steps, len(series), len(state)))
	answers := n.Host(stepThrough(f, len(series), len(state)), slices.Concat(asValues(series...), asValues(state...), captured)...)
	for i, r := range all {
		own := []*ir.Tensor{answers[i].(*ir.Tensor).Reshape(slices.Insert(slices.Clone(r.yields), 0, length)...)}
		for j, initial := range r.state {
			own = append(own, answers[len(all)+i*len(r.state)+j].(*ir.Tensor).Reshape(initial.Shape...))
		}
		results = append(results, own)
	}
	return results
}

// unrollEach returns a loop body for several recurrences, such as the two directions of an LSTM.
// Its inputs are all the sequences, then all the states, then all the weights; series and state
// count the first two. Its outputs are each recurrence's sequence, then all the final states.
// One recurrence ends before the next starts, so that its weights stay in the cache.
func unrollEach(steps []stepFunc, series, state int) func([]*ir.Tensor) []*ir.Tensor {
	return func(in []*ir.Tensor) (ys []*ir.Tensor) {
		var last []*ir.Tensor
		for i, step := range steps {
			share := func(all []*ir.Tensor) []*ir.Tensor { return all[i*len(all)/len(steps) : (i+1)*len(all)/len(steps)] }
			out := recurrence{series: share(in[:series]), state: share(in[series:][:state]), fixed: share(in[series+state:]), step: step}.unroll()
			ys, last = append(ys, out[0]), append(last, out[1:]...)
		}
		return append(ys, last...)
	}
}

// abstract shows the recurrence to package rows. Every step treats rows alike, so two are enough.
// They read the last element, which tells the proof that padding would change the result.
func (r recurrence) abstract() []*ir.Tensor {
	now := lists.Map(r.series, func(series *ir.Tensor) *ir.Tensor {
		return series.Gather(0, series.Graph.Literal(series.Dim(0).Plus(-1)).Reshape())
	})
	_, state := r.step(now, r.state, r.fixed)
	y, state := r.step(now, state, r.fixed) // the first state may have been the same for every row
	return append([]*ir.Tensor{y.Expand(slices.Insert(slices.Clone(r.yields), 0, r.series[0].Dim(0))...)}, state...)
}

func (r recurrence) unroll() []*ir.Tensor {
	ys := make([]*ir.Tensor, r.series[0].Dim(0).Static())
	for t := range ys {
		now := lists.Map(r.series, func(series *ir.Tensor) *ir.Tensor { return itemOf(series, 0, t) })
		ys[t], r.state = r.step(now, r.state, r.fixed)
		ys[t] = ys[t].Unsqueeze(0)
	}
	if len(ys) == 0 {
		ys = append(ys, r.state[0].Like(0).Expand(append([]dim.Expr{dim.Zero}, r.yields...)...))
	}
	return append([]*ir.Tensor{ys[0].Graph.Concat(0, ys...)}, r.state...)
}

// stepThrough calls a body of unrollEach on each chunk of the sequences in turn, and
// joins the ys.
func stepThrough(f *lower.Function, series, state int) lower.Step {
	return func(rt lower.Runtime, args []value.Value) (joined []value.Value) {
		length, call := args[0].(*value.Tensor).Dims[0], slices.Clone(args)
		carried := call[series : series+state]
		for done := 0; done < length; {
			rt.Poll()
			steps := min(1<<(bits.Len(uint(length-done))-1), longestCall)
			results := callOnRows(rt, f, call, args[:series], done, done+steps)
			ys := results[:len(results)-state]
			for i := range ys {
				y := ys[i].(*value.Tensor)
				if done == 0 {
					joined = append(joined, rt.New(y.DType, append([]int{length}, y.Dims[1:]...)...))
				}
				hostCopy(joined[i].(*value.Tensor), done*y.Len()/steps, y, 0, y.Len())
				y.Release()
			}
			if done > 0 {
				value.Release(carried...)
			}
			copy(carried, results[len(ys):])
			done += steps
		}
		return append(joined, carried...)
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
