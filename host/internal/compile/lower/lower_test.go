package lower

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

type table map[string]*Operator

func (t table) Lookup(name string) *Operator { return t[name] }
func (table) NewestOpset(string) (int, bool) { return 21, true }

var testOperators = table{
	"First": {Lower: func(c *Context) []value.Value { return c.inputs[:1] }},
	"OnHost": {Lower: func(c *Context) []value.Value {
		return c.Host(func(_ Runtime, args []value.Value) []value.Value { return args }, c.In(0))
	}},
}

func node(op, output string, inputs ...string) *onnx.Node {
	return &onnx.Node{Op: op, Inputs: inputs, Outputs: []string{output}}
}

// modelOf returns a model from x to y.
func modelOf(nodes ...*onnx.Node) *onnx.Model {
	g := &onnx.Graph{Nodes: nodes, Inputs: []onnx.ValueInfo{{Name: "x"}}, Outputs: []onnx.ValueInfo{{Name: "y"}}}
	return &onnx.Model{Opsets: map[string]int{"": 21}, Graph: g}
}

func resolve(m *onnx.Model) (*Body, Survey, error) {
	return Resolve(Source{Model: m, Table: testOperators, Job: &ir.JobTag{Name: "test"}})
}

func TestASurveyListsAllThatIsUnsupported(t *testing.T) {
	unknownAttribute := node("First", "y", "a")
	unknownAttribute.Attributes = []*onnx.Attribute{{Name: "mode", Value: "other"}}
	m := modelOf(node("Missing", "a", "x"), unknownAttribute)
	m.Opsets[""] = 22
	_, survey, err := resolve(m)
	want := []string{"attribute mode of First", "operator Missing", "opset 22 of ai.onnx (the newest known is 21)"}
	if err != nil || !slices.Equal(survey.Unsupported, want) {
		t.Errorf("got %q and %v, want %q", survey.Unsupported, err, want)
	}
}

func TestAMalformedModelIsAnError(t *testing.T) {
	recursive := modelOf(node("Again", "y", "x"))
	recursive.Functions = []*onnx.Function{{Name: "Again", Inputs: []string{"x"}, Outputs: []string{"y"}, Nodes: recursive.Graph.Nodes}}
	for want, m := range map[string]*onnx.Model{"Again calls itself": recursive, `nothing defines the tensor "z"`: modelOf(node("First", "y", "z"))} {
		if _, _, err := resolve(m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAHostStepEndsTheStageAndOnlyLiveTensorsCrossIt(t *testing.T) {
	body, _, err := resolve(modelOf(node("First", "dead", "x"), node("First", "live", "dead"), node("OnHost", "h", "live"), node("First", "y", "h")))
	if err != nil {
		t.Fatal(err)
	}
	f := &Function{parameters: []parameter{{slot: body.Inputs[0].Slot}}, nodes: body.nodes, results: slotsOf(body.Outputs)}
	x := &value.Tensor{DType: abi.Float32, Dims: []int{3}}
	first, err := f.Lower([]value.Value{x})
	if err != nil || first.Step == nil || first.Origin.Label != `OnHost "h"` {
		t.Fatalf("got %+v and %v", first, err)
	}
	if carried := first.Next.parameters; len(carried) != 2 || carried[0].slot.Name != "live" {
		t.Fatalf("the next stage takes %d arguments, want live and the step's results", len(carried))
	}
	if last, err := first.Next.Lower([]value.Value{x, value.Sequence{x}}); err != nil || last.Next != nil {
		t.Errorf("given the step's results, the next stage is %+v, with %v", last, err)
	}

	g := ir.NewAbstract()
	_, err = f.LowerAbstract(g, func(int, []int) value.Value { return g.Input(0, x, nil) })
	if !errors.Is(err, ErrNeedsRun) || !strings.Contains(err.Error(), `OnHost "h"`) {
		t.Errorf("an abstract graph gives %v", err)
	}
}
