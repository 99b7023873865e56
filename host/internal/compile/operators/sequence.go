package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// A sequence has two forms. Where lowering knows its items, these operators only
// rearrange values and cost nothing. Where it does not, as in a loop, the sequence is
// a list that the host keeps, and each operator is a host step.

func init() {
	define("SequenceEmpty", func(*node) value.Sequence { return value.Sequence{} }, "dtype")
	define("SequenceConstruct", sequenceConstruct)
	define("SequenceLength", sequenceLength)
	define("SequenceAt", sequenceAt)
	define("SequenceInsert", sequenceInsert)
	define("SequenceErase", sequenceErase)
	define("SequenceMap", sequenceMap, "body")
	define("ConcatFromSequence", concatFromSequence, "axis", "new_axis")
	define("SplitToSequence", splitToSequence, "axis", "keepdims")

	define("Optional", func(n *node) []value.Value { return []value.Value{n.Value(0)} }, "type")
	define("OptionalHasElement", optionalHasElement)
	define("OptionalGetElement", optionalGetElement)
}

func sequenceConstruct(n *node) value.Sequence {
	ir.SameDType(n.Inputs()...)
	return asValues(n.Inputs()...)
}

func sequenceLength(n *node) *ir.Tensor {
	items, list := n.Sequence(0)
	if list != nil {
		return n.Literal(list.Dim(0)).Reshape()
	}
	return n.Ints(len(items)).Reshape()
}

// knownPosition returns the items of a node's sequence and the position in them that
// an input gives, or else fallback, if both are the same on every run.
func knownPosition(n *node, input, fallback int) (items value.Sequence, position int, ok bool) {
	items, list := n.Sequence(0)
	if !n.Given(input) {
		return items, fallback, list == nil
	}
	if _, constant := n.In(input).ConstantView(); !constant || list != nil {
		return nil, 0, false
	}
	return items, n.Expr(input).Static(), true
}

// itemIndex checks a position, which counts from the end if it is negative. spare is 1
// if it may be just past the last item.
func itemIndex(items value.Sequence, position, spare int) int {
	if position < -len(items) || position >= len(items)+spare {
		ir.Fail("position %d is out of range for a sequence of %d", position, len(items))
	}
	if position < 0 {
		return position + len(items)
	}
	return position
}

func sequenceAt(n *node) []value.Value {
	position := n.In(1)
	if items, at, ok := knownPosition(n, 1, 0); ok {
		return []value.Value{items[itemIndex(items, at, 0)]}
	}
	return n.Host(func(_ lower.Runtime, args []value.Value) []value.Value {
		items := hostItems(args[0])
		return []value.Value{items[itemIndex(items, hostScalar(args[1]), 0)]}
	}, n.Value(0), position)
}

func sequenceInsert(n *node) []value.Value {
	insert := func(items value.Sequence, at int, item value.Value) value.Sequence {
		return slices.Insert(slices.Clip(items), itemIndex(items, at, 1), item)
	}
	items, _ := n.Sequence(0)
	if items, at, ok := knownPosition(n, 2, len(items)); ok {
		return []value.Value{insert(items, at, n.In(1))}
	}
	return n.Host(func(rt lower.Runtime, args []value.Value) []value.Value {
		items := hostItems(args[0])
		at := len(items)
		if args[2] != nil {
			at = hostScalar(args[2])
		}
		if list, ok := args[0].(*value.Tensor); ok && at == len(items) {
			longer := rt.New(abi.Uint8, at+1, 0)
			longer.EnlistAppended(list, args[1])
			return []value.Value{longer}
		}
		return []value.Value{hostList(rt, insert(items, at, args[1]))}
	}, n.Value(0), n.In(1), n.Value(2))
}

func sequenceErase(n *node) []value.Value {
	erase := func(items value.Sequence, at int) value.Sequence {
		at = itemIndex(items, at, 0)
		return slices.Concat(items[:at], items[at+1:])
	}
	if items, at, ok := knownPosition(n, 1, -1); ok {
		return []value.Value{erase(items, at)}
	}
	return n.Host(func(rt lower.Runtime, args []value.Value) []value.Value {
		at := -1
		if args[1] != nil {
			at = hostScalar(args[1])
		}
		return []value.Value{hostList(rt, erase(hostItems(args[0]), at))}
	}, n.Value(0), n.Value(1))
}

func sequenceMap(n *node) []value.Value {
	body, inputs := n.Body("body"), n.NumInputs()
	f, captured := n.Function(body)
	return n.Host(func(rt lower.Runtime, args []value.Value) []value.Value {
		length := len(hostItems(args[0]))
		mapped := make([]value.Sequence, len(body.Outputs))
		call := asLists(rt, args)
		for index := range length {
			for i, arg := range args[:inputs] {
				if items, ok := value.Items(arg); ok && len(items) != length {
					ir.Fail("its sequences have %d and %d items", length, len(items))
				} else if ok {
					call[i] = items[index]
				}
			}
			for i, result := range rt.Call(f, call...) {
				mapped[i] = append(mapped[i], hostTensor(result))
			}
		}
		var results []value.Value
		for _, items := range mapped {
			results = append(results, hostList(rt, items))
		}
		return results
	}, append(inputValues(n), captured...)...)
}

func optionalHasElement(n *node) *ir.Tensor {
	if n.Given(0) {
		return n.Scalar(abi.Bool, 1)
	}
	return n.Scalar(abi.Bool, 0)
}

func optionalGetElement(n *node) []value.Value {
	if !n.Given(0) {
		ir.Fail("the optional is empty")
	}
	return []value.Value{n.Value(0)}
}
