package rows

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// proof is the outcome for the arguments that have its signature and roles, and keep its guards.
type proof struct {
	signature string
	roles     []Role
	outputs   []Output
	err       error

	dims    *dim.Table
	symbols []ir.Symbol
	// aliases are the sizes that share a symbol with an earlier one.
	aliases []ir.Symbol
	// rows and length are the symbols of the sizes that grow, or 0 if nothing is joined or padded.
	rows, length dim.Expr
}

// attempt lowers the function to an abstract graph, and follows each size that grows.
func (p *proof) attempt(f *lower.Function, args []value.Value, names []string) error {
	g := ir.NewAbstract()
	results, err := f.LowerAbstract(g, p.receive(g, args))
	p.dims, p.symbols = g.Dims, g.Symbols
	switch {
	case errors.Is(err, lower.ErrNeedsRun):
		return err
	case err != nil:
		return RefusedError{err}
	case p.rows == dim.Zero:
		return errors.New("no input has rows")
	}
	outputs := make([]*ir.Tensor, len(results))
	for i, result := range results {
		if outputs[i], _ = result.(*ir.Tensor); outputs[i] == nil {
			return fmt.Errorf("the output %q is no tensor", names[i])
		}
		p.outputs = append(p.outputs, Output{DType: outputs[i].DType})
	}
	return ir.Try(func() {
		p.checkRows(outputs, names)
		if p.length != dim.Zero {
			p.checkPadding(outputs, names)
		}
		for _, chosen := range g.Chosen {
			if chosen.Padded {
				p.checkChosenPadding(chosen.Expr, outputs, names)
			}
		}
	})
}

// receive adds the arguments to the graph as its inputs. Sizes that are equal and on the
// same axis share a symbol, which keeps the shapes simple where inputs meet.
func (p *proof) receive(g *ir.Graph, args []value.Value) lower.Receiver {
	type key struct {
		axis, size int
		grows      bool
	}
	shared, index := map[key]dim.Expr{}, -1
	return func(arg int, fixed []int) value.Value {
		role := Whole
		if arg < len(p.roles) {
			role = p.roles[arg]
		}
		return value.Map(args[arg], func(t *value.Tensor) value.Value {
			index++
			shape := dim.Consts(t.Dims...)
			for axis, size := range t.Dims {
				k := key{axis, size, axis == 0 && role != Whole || axis == 1 && role == Padded}
				if k.grows {
					k.size = 0
				}
				switch symbol, seen := shared[k]; {
				case !k.grows && axis < len(fixed) && fixed[axis] >= 0:
					shape[axis] = dim.Const(fixed[axis])
				case seen:
					shape[axis], p.aliases = symbol, append(p.aliases, ir.Symbol{Input: index, Index: axis, Expr: symbol})
				default:
					shared[k] = g.InputSize(index, axis, size)
					shape[axis] = shared[k]
				}
			}
			p.rows, p.length = shared[key{0, 0, true}], shared[key{1, 0, true}]
			if role != Whole { // its elements must decide nothing
				t = &value.Tensor{DType: t.DType, Dims: t.Dims}
			}
			return g.InputOfShape(index, t, shape)
		})
	}
}

func (p *proof) checkRows(outputs []*ir.Tensor, names []string) {
	t := newTracer(p.rows, false, true)
	for i, out := range outputs {
		if grown := t.grownAxes(out); !slices.Equal(grown, []int{0}) || !out.Dim(0).Is(p.rows) {
			ir.Fail("the output %q, from %s, does not have the batch as its first axis alone", names[i], sourceOf(out))
		}
	}
}

func (p *proof) checkPadding(outputs []*ir.Tensor, names []string) {
	t := newTracer(p.length, true, true)
	t.shown = map[*ir.Tensor]bool{}
	for _, out := range outputs {
		markShown(t.shown, out)
	}
	for i, out := range outputs {
		p.outputs[i].PaddedAxes = t.grownAxes(out)
		for _, axis := range p.outputs[i].PaddedAxes {
			if !out.Dim(axis).Is(p.length) {
				ir.Fail("axis %d of the output %q, from %s, grows with the padding and cannot be trimmed", axis, names[i], sourceOf(out))
			}
		}
	}
}

// checkChosenPadding is for padding that a step adds. Nobody outside knows how much there is,
// so it must be gone from the outputs, and the graph must not be for one length only.
func (p *proof) checkChosenPadding(length dim.Expr, outputs []*ir.Tensor, names []string) {
	t := newTracer(length, true, false)
	for i, out := range outputs {
		if len(t.grownAxes(out)) > 0 {
			ir.Fail("the output %q, from %s, is padded to the longest row", names[i], sourceOf(out))
		}
	}
	hints := make([]int, len(p.symbols))
	for i, s := range p.symbols {
		hints[i] = s.Expr.Hint()
	}
	for _, other := range []int{1, length.Hint() + 1} {
		if node, broken := p.breaks(hints, size{length, other}); broken {
			ir.Fail("%s depends on the length of the longest row", node)
		}
	}
}

// sourceOf names the node that computes an output, past the wiring of the plan.
func sourceOf(v *ir.Tensor) string {
	for _, marked := v.Op.(ir.Mark); marked; _, marked = v.Op.(ir.Mark) {
		v = v.Inputs[0]
	}
	if v.Label == "" {
		return "an input"
	}
	return v.Label
}

// read returns the value of each symbol for the tensors of a batch.
func (p *proof) read(inputs []*value.Tensor) []int {
	values := make([]int, len(p.symbols))
	for i, s := range p.symbols {
		values[i] = s.Expr.Hint()
		if s.Input >= 0 {
			values[i] = s.Read(inputs[s.Input])
		}
	}
	return values
}

func (p *proof) serves(inputs []*value.Tensor) bool {
	values, ok := p.dims.Evaluate(p.read(inputs))
	return ok && !slices.ContainsFunc(p.aliases, func(s ir.Symbol) bool { return s.Read(inputs[s.Input]) != values.Of(s.Expr) })
}

// size is a value for a symbol.
type size struct {
	symbol dim.Expr
	value  int
}

// breaks reports whether a guard fails once some symbols have other values, and names its node.
func (p *proof) breaks(values []int, others ...size) (node string, broken bool) {
	values = slices.Clone(values)
	for i, s := range p.symbols {
		for _, other := range others {
			if s.Expr == other.symbol {
				values[i] = other.value
			}
		}
	}
	return p.dims.Broken(values)
}
