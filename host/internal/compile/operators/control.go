package operators

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() {
	define("If", branch, "then_branch", "else_branch")
	define("Loop", loop, "body")
}

// branch becomes the branch that is taken, and guards the condition.
func branch(n *node) []value.Value {
	if n.Expr(0).Is(dim.Zero) {
		n.Inline(n.Body("else_branch"))
	} else {
		n.Inline(n.Body("then_branch"))
	}
	return nil
}

func loop(n *node) []value.Value {
	body, carried := n.Body("body"), n.NumInputs()-2
	if carried < 0 || len(body.Inputs) != 2+carried || len(body.Outputs) < 1+carried {
		ir.Fail("it has %d inputs, which do not fit a body of %d inputs and %d outputs", n.NumInputs(), len(body.Inputs), len(body.Outputs))
	}
	f, captured := n.Function(body)
	many := repeated(f, body, carried, 0, true, func(t trip) []*ir.Tensor {
		single := func(v *ir.Tensor, i int) *ir.Tensor {
			return v.Reshape(dim.Consts(singleDims(body.Inputs[i].Type)...)...)
		}
		return append([]*ir.Tensor{single(t.number, 0), single(t.condition, 1)}, t.states...)
	})
	return n.Host(func(rt lower.Runtime, args []value.Value) []value.Value {
		limit, proceed := math.MaxInt, true
		if args[0] != nil {
			limit = hostScalar(args[0])
		}
		if args[1] != nil {
			proceed = hostScalar(args[1]) != 0
		}
		t := newTrips(rt, f, many, body.Outputs[1+carried:], args[2:2+carried], args[2+carried:])
		truth := rt.New(abi.Bool, singleDims(body.Inputs[1].Type)...)
		truth.Bytes()[0] = 1
		if !proceed || limit <= 0 {
			number := rt.New(abi.Int64, singleDims(body.Inputs[0].Type)...)
			return append(t.state, t.stackNone(t.arguments([]value.Value{number, truth}, nil))...)
		}
		for i, made := 0, 0; proceed && i < limit; i += max(made, 1) {
			if made, proceed = t.repeat(i, limit); made > 0 {
				continue
			}
			number := hostInts(rt, []int{i}, singleDims(body.Inputs[0].Type)...)
			results := rt.Call(f, t.arguments([]value.Value{number, truth}, nil)...)
			proceed = hostScalar(results[0]) != 0
			value.Release(number, results[0])
			t.advanceOnce(results[1:])
		}
		return append(t.state, t.stack()...)
	}, append(inputValues(n), captured...)...)
}

// singleDims returns the shape of one element, in the rank that a body declares.
func singleDims(t *onnx.Type) []int {
	if t == nil {
		return nil
	}
	return slices.Repeat([]int{1}, len(t.Shape))
}
