package operators_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestNodesOutOfOrder(t *testing.T) {
	// The If comes first, and only its branch names what it needs.
	runCases(t, []opCase{{name: "captured", in: list{f32(2), vector(true)}, want: list{f32(-4)}, nodes: []*onnx.Node{
		ifNode("x1", "y0", bodyOf("", "b"), bodyOf("", "a")), nodeOf("Neg", "a", "b", nil), nodeOf("Mul", "x0 x0", "a", nil),
	}}})
}

func TestOmittedOptionalInput(t *testing.T) {
	runCases(t, []opCase{
		{op: "Clip", in: list{f32(-9, 9), nil, f32(1).shaped()}, want: list{f32(-9, 1)}},
		{op: "Slice", in: list{counting(5), i64(0), i64(5), nil, i64(2)}, want: list{f32(0, 2, 4)}},
	})
}

func TestOneDimNameTwoSizes(t *testing.T) {
	g := bodyOf("a b", "y", nodeOf("Concat", "a b", "y", attrs{"axis": 0}))
	named := &onnx.Type{DType: tensor.Float32, Ranked: true, Shape: []onnx.Dim{{Size: -1, Name: "n"}}}
	g.Inputs[0].Type, g.Inputs[1].Type, g.Outputs[0].Type = named, named, named
	out := must(must(loadModel(t, modelOf(g))).Run(t.Context(), tensor.Map{"a": f32(1).tensor(), "b": f32(2, 3).tensor()}))
	f32(1, 2, 3).expect(t, "y", out["y"], 0)
}

func TestInitializerCanBeOverridden(t *testing.T) {
	g := bodyOf("w x", "y", nodeOf("Mul", "x w", "y", nil))
	g.Initializers = []*onnx.Tensor{f32(2).initializer("w")}
	m, x := must(loadModel(t, modelOf(g))), f32(5).tensor()
	if in := m.Inputs(); len(in) != 2 || in[0].Optional || in[1].Name != "w" || !in[1].Optional {
		t.Errorf("got the inputs %+v, want x and then an optional w", in)
	}
	f32(15).expect(t, "y", must(m.Run(t.Context(), tensor.Map{"x": x, "w": f32(3).tensor()}))["y"], 0)
	f32(10).expect(t, "y", must(m.Run(t.Context(), tensor.Map{"x": x}))["y"], 0)
}

func TestPlanReplacesAnInitializerOnlyWhenAsked(t *testing.T) {
	second := bodyOf("w x", "y", nodeOf("Mul", "x w", "y", nil))
	second.Initializers = []*onnx.Tensor{f32(2).initializer("w")}
	files := host.FromFS(fstest.MapFS{
		"a.onnx": {Data: onnxtest.Encode(modelOf(bodyOf("x", "w", nodeOf("Neg", "x", "w", nil))))},
		"b.onnx": {Data: onnxtest.Encode(modelOf(second))},
	})
	for want, in := range map[float64]map[string]string{10: nil, -25: {"w": "w"}} {
		m := must(sharedHost.LoadPlan(t.Context(), host.PlanConfig{Jobs: []host.JobConfig{{Model: "a.onnx"}, {Model: "b.onnx", In: in}}}, files))
		f32(want).expect(t, "y", must(m.Run(t.Context(), tensor.Map{"x": f32(5).tensor()}))["y"], 0)
		m.Close()
	}
}

func TestFunctions(t *testing.T) {
	call := func(name, overload, inputs, output string, attributes ...*onnx.Attribute) *onnx.Node {
		return &onnx.Node{Domain: "local", Op: name, Overload: overload, Inputs: strings.Fields(inputs), Outputs: []string{output}, Attributes: attributes}
	}
	function := func(name, overload string, nodes ...*onnx.Node) *onnx.Function {
		return &onnx.Function{Domain: "local", Name: name, Overload: overload, Inputs: []string{"x", "limit"}, Outputs: []string{"y"}, Nodes: nodes}
	}
	factor := &onnx.Node{Op: "Constant", Outputs: []string{"k"}, Attributes: []*onnx.Attribute{{Name: "value_float", Ref: "by"}}}
	scale := function("Scale", "", factor, nodeOf("Mul", "x k", "y", nil))
	scale.Defaults = attrs{"by": 2.0}.encode()
	branch := bodyOf("", "z", call("Scale", "", "x", "z", &onnx.Attribute{Name: "by", Ref: "outer"}))
	functions := []*onnx.Function{
		scale,
		function("Scale", "negative", nodeOf("Neg", "x", "y", nil)),
		function("Nested", "", nodeOf("Equal", "x x", "c", nil), ifNode("c", "y", branch, bodyOf("", "x"))),
		function("Floor", "", nodeOf("Clip", "x limit", "y", nil)),
		function("Endless", "", call("Endless", "", "x", "y")),
	}
	for name, c := range map[string]struct {
		call *onnx.Node
		want float64
		err  string
	}{
		"default":            {call: call("Scale", "", "in", "out"), want: 6},
		"by reference":       {call: call("Scale", "", "in", "out", attrs{"by": 5.0}.encode()...), want: 15},
		"overload":           {call: call("Scale", "negative", "in", "out"), want: -3},
		"nested in a branch": {call: call("Nested", "", "in", "out", attrs{"outer": 7.0}.encode()...), want: 21},
		"nested default":     {call: call("Nested", "", "in", "out"), want: 6},
		"omitted input":      {call: call("Floor", "", "in", "out"), want: 3},
		"recursion":          {call: call("Endless", "", "in", "out"), err: "calls itself"},
	} {
		t.Run(name, func(t *testing.T) {
			model := modelOf(bodyOf("in", "out", c.call))
			model.Functions = functions
			switch m, err := loadModel(t, model); {
			case err == nil && c.err == "":
				f32(c.want).expect(t, "out", must(m.Run(t.Context(), tensor.Map{"in": f32(3).tensor()}))["out"], 0)
			case err == nil || c.err == "" || !strings.Contains(err.Error(), c.err):
				t.Errorf("got the error %v, want %q", err, c.err)
			}
		})
	}
}
