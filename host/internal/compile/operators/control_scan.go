package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/lists"
)

func init() {
	define("Scan", scan, "body", "num_scan_inputs", "directions",
		"scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions")
}

// scanner is a Scan whose inputs and outputs are scanned along their first axes.
type scanner struct {
	body     *lower.Function
	repeated *lower.Function
	scanned  []lower.Port
	states   int
	backward []int // for each scan input
}

func scan(n *node) []value.Value {
	n.Require("num_scan_inputs")
	first, directions := 0, "scan_input_directions"
	if n.Opset < 9 {
		first, directions = 1, "directions"
	}
	body, inputs := n.Body("body"), n.Int("num_scan_inputs", 0)
	states := n.NumInputs() - first - inputs
	if inputs < 1 || states < 0 || len(body.Inputs) != states+inputs || len(body.Outputs) < states {
		ir.Fail("its %d inputs, %d of them scanned, do not fit a body of %d inputs and %d outputs",
			n.NumInputs()-first, inputs, len(body.Inputs), len(body.Outputs))
	}
	f, captured := n.Function(body)
	s := scanner{body: f, scanned: body.Outputs[states:], states: states, backward: scanSettings(n, directions, inputs)}
	s.repeated = repeated(f, body, states, 1+inputs, false, s.inputsOf)
	args := append(inputValues(n), captured...)
	if n.Opset < 9 {
		return n.Host(s.batches, args...)
	}
	for i, axis := range scanSettings(n, "scan_input_axes", inputs) {
		args[states+i] = n.In(states+i).MoveAxis(axis, 0)
	}
	outputs := slices.Clone(n.Host(s.whole, args...))
	backward := scanSettings(n, "scan_output_directions", len(s.scanned))
	for i, axis := range scanSettings(n, "scan_output_axes", len(s.scanned)) {
		y := outputs[states+i].(*ir.Tensor)
		if backward[i] != 0 {
			y = y.Slice(0, y.Dim(0).Plus(-1).Max(dim.Zero), y.Dim(0), -1)
		}
		outputs[states+i] = y.MoveAxis(0, axis)
	}
	return outputs
}

// scanSettings returns an attribute that has a number for each of count tensors.
func scanSettings(n *node, name string, count int) []int {
	settings := n.IntList(name, make([]int, count)...)
	if len(settings) != count {
		ir.Fail("expected %d numbers in %s, got %v", count, name, settings)
	}
	return settings
}

// inputsOf picks a trip's rows on the device. It is given the number of the last trip, and then the inputs.
func (s scanner) inputsOf(t trip) []*ir.Tensor {
	inputs := slices.Clone(t.states)
	for i, in := range t.given[1:] {
		index := t.number
		if s.backward[i] != 0 {
			index = t.given[0].Sub(index)
		}
		inputs = append(inputs, in.Gather(0, index))
	}
	return inputs
}

func (s scanner) whole(rt lower.Runtime, args []value.Value) []value.Value {
	return s.run(rt, args, commonRows(args[s.states:s.states+len(s.backward)]))
}

// run scans the first rows of the inputs.
func (s scanner) run(rt lower.Runtime, args []value.Value, length int) []value.Value {
	inputs := args[s.states : s.states+len(s.backward)]
	t := newTrips(rt, s.body, s.repeated, s.scanned, args[:s.states], args[s.states+len(inputs):])
	rows := make([]value.Value, len(inputs))
	if length == 0 {
		for i, in := range inputs {
			rows[i] = &value.Tensor{DType: hostTensor(in).DType, Dims: hostTensor(in).Dims[1:]}
		}
		return append(t.state, t.stackNone(t.arguments(nil, rows))...)
	}
	given := append([]value.Value{hostInts(rt, []int{length - 1})}, inputs...)
	for trip, made := 0, 0; trip < length; trip += max(made, 1) {
		if made, _ = t.repeat(trip, length, given...); made > 0 {
			continue
		}
		for i, in := range inputs {
			index := trip
			if s.backward[i] != 0 {
				index = length - 1 - trip
			}
			rows[i] = hostRow(hostTensor(in), index)
		}
		t.advanceOnce(rt.Call(s.body, t.arguments(nil, rows)...))
	}
	return append(t.state, t.stack()...)
}

// batches is the Scan of opset 8, where every tensor has a batch axis in front, and
// each sequence of the batch may have its own length. Zeros follow the short ones.
func (s scanner) batches(rt lower.Runtime, args []value.Value) []value.Value {
	lengths, batched, captured := args[0], args[1:1+s.states+len(s.backward)], args[1+s.states+len(s.backward):]
	batch := commonRows(batched)
	if batch == 0 {
		ir.Unsupported("an empty batch in opset 8")
	}
	outputs := make([][]value.Value, s.states+len(s.scanned))
	for b := range batch {
		one := lists.Map(batched, func(v value.Value) value.Value { return hostRow(hostTensor(v), b) })
		longest := commonRows(one[s.states:])
		length := longest
		if lengths != nil {
			commonRows([]value.Value{lengths, batched[0]})
			length = hostScalar(hostRow(hostTensor(lengths), b))
		}
		if length < 0 || length > longest {
			ir.Fail("sequence %d has the length %d, and there are %d steps", b, length, longest)
		}
		for i, result := range s.run(rt, append(one, captured...), length) {
			if t := hostTensor(result); i >= s.states && length < longest {
				padding := rt.New(t.DType, append([]int{longest - length}, t.Dims[1:]...)...)
				result = hostJoin(rt, []value.Value{t, padding}, 0, false)
			}
			outputs[i] = append(outputs[i], result)
		}
	}
	return lists.Map(outputs, func(rows []value.Value) value.Value { return hostJoin(rt, rows, 0, true) })
}

// commonRows returns the size of the first axis, on which the tensors must agree.
func commonRows(tensors []value.Value) int {
	first := hostTensor(tensors[0])
	for _, v := range tensors {
		if t := hostTensor(v); len(t.Dims) == 0 || t.Dims[0] != first.Dims[0] {
			ir.Fail("cannot scan %v together with %v", t, first)
		}
	}
	return first.Dims[0]
}
