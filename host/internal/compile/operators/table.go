// Package operators gives each ONNX operator its meaning, as a short composition of
// the values of package ir. An operator is one call of define and one function, in
// its family's file.
package operators

import (
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// node is what an operator's function is given.
type node = lower.Context

// Builtin is the operators that Tenon has, by qualified name.
var Builtin = Table{}

// Table is a [lower.Table].
type Table map[string]*lower.Operator

// newestOpsets are those of ONNX 1.24.
var newestOpsets = map[string]int{"": 29, "ai.onnx.ml": 5, "ai.onnx.preview.training": 1}

// Lookup returns an operator, or nil.
func (t Table) Lookup(name string) *lower.Operator { return t[name] }

// NewestOpset returns the last version of a standard domain that the table follows.
func (Table) NewestOpset(domain string) (int, bool) {
	opset, ok := newestOpsets[domain]
	return opset, ok
}

// outputs is what an operator's function may return: one tensor, several, one
// sequence, or values of any kind. A tensor that is not wanted may be nil.
type outputs interface {
	*ir.Tensor | []*ir.Tensor | value.Sequence | []value.Value
}

// define adds an operator, with the names of all the attributes that it understands.
func define[T outputs](name string, lowerNode func(*node) T, attributes ...string) {
	if Builtin[name] != nil {
		panic("operator " + name + " is defined twice")
	}
	Builtin[name] = &lower.Operator{Attributes: attributes, HostReason: hostReason(name), Lower: func(n *node) []value.Value {
		switch result := any(lowerNode(n)).(type) {
		case []value.Value:
			return result
		case []*ir.Tensor:
			return asValues(result...)
		default:
			return []value.Value{result}
		}
	}}
}

// hostReason is an operator's [lower.Operator.HostReason].
func hostReason(name string) string {
	switch {
	case name == "RNN", name == "GRU", strings.HasSuffix(name, "LSTM"):
		return "the device has no one kernel for this layer, so the host loops over the time steps, which the device computes"
	case name == "Loop", name == "Scan", name == "SequenceMap":
		return "the host starts a loop's trips, whose body the device computes"
	case strings.Contains(name, "TreeEnsemble"):
		return "the host walks trees, whatever the device"
	}
	return "no device has a primitive for it, or a shape depends on its data"
}

// refuseUnlessZero refuses a node that switches on any of these integer attributes.
func refuseUnlessZero(n *node, attributes ...string) {
	for _, name := range attributes {
		if setting := n.Int(name, 0); setting != 0 {
			ir.Unsupported("%s is %d", name, setting)
		}
	}
}

func asValues(tensors ...*ir.Tensor) []value.Value {
	values := make([]value.Value, len(tensors))
	for i, t := range tensors {
		if t != nil {
			values[i] = t
		}
	}
	return values
}
