// Package lower turns ONNX nodes into primitives. Package host resolves and links models
// with it, and package compile lowers the result.
//
// It does so in two steps. [Resolve] runs once, at load: it binds names, expands
// the model's own functions and looks up every operator. [Function.Lower] runs for
// each kind of input, and builds an [ir.Graph].
//
// Lowering goes as far as it can without running anything. Where a node needs a
// value that only a run can give, as when a shape depends on data, the [Stage] ends,
// and the rest of the model is another Function, lowered once that value is there.
package lower

import (
	"context"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Slot is a variable of a model. Identity tells slots apart, so no scope or
// inlining has to rename anything.
type Slot struct {
	Name string
	// Constant is the value of an initializer.
	Constant *ir.Constant
	// overrides is set for an input that replaces an initializer.
	overrides bool
	// mark is set for a tensor that is wired between the jobs of a plan.
	mark *ir.Mark
}

// Node is an ONNX node with its names resolved. A slot that is left out is nil.
type Node struct {
	operator        *Operator
	opset           int
	inputs, outputs []*Slot
	// attributes are as in [onnx.Attribute], with *ir.Constant for a tensor and
	// *Body for a graph.
	attributes map[string]any
	// captures are what its bodies read from outside themselves.
	captures []*Slot
	// answers holds the results of the host steps that the node has asked for so far.
	answers []*Slot
	memo    *memo
	origin  ir.Origin
}

// memo is what [Once] keeps. The copies of a node share it.
type memo struct {
	sync.Mutex
	parsed any
}

// Body is a resolved graph.
type Body struct {
	Inputs, Outputs []Port
	nodes           []*Node
	captures        []*Slot
}

// Port is an input or an output of a Body. Type may be nil.
type Port struct {
	*Slot
	Type *onnx.Type
}

// Function is nodes to be lowered for whatever arguments come. It is immutable.
type Function struct {
	parameters []parameter
	// bound has the variables that were constants where the function was made.
	bound   map[*Slot]*ir.Constant
	nodes   []*Node
	results []*Slot
	// origin is where the function starts.
	origin ir.Origin
	// tentative is set by [Function.Tentative].
	tentative bool
}

type parameter struct {
	slot *Slot
	// fixed has the sizes that every argument is known to have, and otherwise -1.
	fixed []int
}

// Stage is the part of a function that one graph computes.
type Stage struct {
	Graph *ir.Graph
	// Results are made of [Output] where they would have tensors.
	Results []value.Value

	// Next is nil if Results are the function's. Otherwise they are Next's arguments.
	Next *Function
	// Step, if not nil, first replaces the last of Results, a sequence of its
	// arguments, with a sequence of its own results.
	Step Step
	// Reason says why the host does Step. See [Operator.HostReason].
	Reason string
	// Origin is the node at which the stage ended.
	Origin ir.Origin
	// Checks must pass before anything reads Results.
	Checks []Check
}

// Check is a test that the host makes of an output, once its stage has run. It stops with [ir.Fail].
type Check struct {
	Of     Output
	Test   func(*value.Tensor)
	Origin ir.Origin
}

// Output is an index into a graph's outputs.
type Output int

// Step is work that the host does between two stages: control flow, text, and
// results whose size depends on data. Like lowering, it stops with [ir.Fail]. It
// must not change its arguments, though it may return them.
type Step func(rt Runtime, args []value.Value) []value.Value

// Runtime is what a Step can ask of the run. Whatever it returns is released when
// the step ends, unless the step returns it; a long loop releases sooner itself.
type Runtime interface {
	// Context and Priority are those of the run.
	Context() context.Context
	Priority() abi.Priority
	// Threads is how many goroutines may share the step's computing.
	Threads() int
	// New returns a tensor of zeros.
	New(dtype abi.DType, dims ...int) *value.Tensor
	// Reserve waits until the memory limit has room for so many bytes of Go's heap, and
	// counts them until the step ends.
	Reserve(bytes int)
	// Call runs a function from [Context.Function].
	Call(f *Function, args ...value.Value) []value.Value
	// Planning reports whether the run only reports a plan. Report then adds what a call would do to it.
	Planning() bool
	Report(f *Function, args ...value.Value)
	// Await calls wait, which waits for other runs, in such a way that they never wait for this one.
	Await(wait func() error) error
	// Poll stops the step if the run has been cancelled.
	Poll()
	// Trip tells apart the calls of a loop's body, nested loops included. It is 0 outside any.
	Trip() uint64
}
