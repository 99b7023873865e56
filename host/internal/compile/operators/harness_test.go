package operators_test

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/tensor"
)

var sharedHost *host.Host

func TestMain(m *testing.M) {
	var err error
	if sharedHost, err = host.Open(context.Background(), host.Config{}); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := sharedHost.Close(); err != nil {
		log.Fatal(err)
	}
}

// opCase is one node, its inputs, and what it must give.
type opCase struct {
	name       string // optional
	op, domain string
	opset      int // 0 is 27 for the default domain, and 1 for any other
	attrs      attrs
	// nodes, if set, stand in for op. They read x0, x1… and write y0, y1….
	nodes []*onnx.Node
	// A nil input or output is left out.
	in, want list
	// err is part of the wanted error. The node then has one output, or as many as want.
	err string
	// tolerance bounds |got − want| / max(|want|, 1) for floats. 0 is 1e-5.
	tolerance float64
}

// attrs holds what an onnx.Attribute does, and also int, float64, slices of those,
// tensor.DType and *array.
type attrs map[string]any

// runCases runs each case twice: with inputs of free size, and with constants.
func runCases(t *testing.T, cases []opCase) {
	t.Helper()
	for _, c := range cases {
		name := cmp.Or(c.name, c.op)
		t.Run(name+"/inputs", func(t *testing.T) { c.check(t, false) })
		t.Run(name+"/constants", func(t *testing.T) { c.check(t, true) })
	}
}

func (c opCase) check(t *testing.T, constants bool) {
	got, err := c.run(t, constants)
	if c.err != "" {
		if err == nil || !strings.Contains(err.Error(), c.err) {
			t.Fatalf("got the error %v, want one with %q", err, c.err)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	for i, name := range c.want.names("y") {
		if name != "" {
			c.want[i].expect(t, name, got[name], c.tolerance)
		}
	}
}

func (c opCase) run(t *testing.T, constants bool) (tensor.Map, error) {
	m, err := loadModel(t, c.model(constants))
	if err != nil {
		return nil, err
	}
	inputs := tensor.Map{}
	for i, name := range c.in.names("x") {
		if name != "" && !constants {
			inputs[name] = c.in[i].tensor()
		}
	}
	return m.Run(t.Context(), inputs)
}

func (c opCase) model(constants bool) *onnx.Model {
	inputs, outputs := c.in.names("x"), c.want.names("y")
	if len(outputs) == 0 {
		outputs = []string{"y0"}
	}
	g := &onnx.Graph{Nodes: c.nodes}
	if c.nodes == nil {
		g.Nodes = []*onnx.Node{{Domain: c.domain, Op: c.op, Inputs: inputs, Outputs: outputs, Attributes: c.attrs.encode()}}
	}
	for i, in := range c.in {
		switch {
		case in == nil:
		case constants:
			g.Initializers = append(g.Initializers, in.initializer(inputs[i]))
		default:
			free := slices.Repeat([]onnx.Dim{{Size: -1}}, len(in.Dims))
			g.Inputs = append(g.Inputs, onnx.ValueInfo{Name: inputs[i], Type: &onnx.Type{DType: in.DType, Shape: free, Ranked: true}})
		}
	}
	for _, name := range outputs {
		if name != "" {
			g.Outputs = append(g.Outputs, onnx.ValueInfo{Name: name})
		}
	}
	opsets := map[string]int{"": 27}
	opsets[c.domain] = cmp.Or(c.opset, opsets[c.domain], 1)
	return &onnx.Model{Opsets: opsets, Graph: g}
}

// loadModel loads a model from its bytes, for as long as the test lasts.
func loadModel(t *testing.T, model *onnx.Model) (*host.Model, error) {
	files := fstest.MapFS{"model.onnx": {Data: onnxtest.Encode(model)}}
	m, err := sharedHost.Load(t.Context(), "model.onnx", host.FromFS(files))
	if err == nil {
		t.Cleanup(func() { _ = m.Close() })
	}
	return m, err
}

// nodeOf returns a node of the default domain. Spaces separate the names.
func nodeOf(op, inputs, outputs string, a attrs) *onnx.Node {
	return &onnx.Node{Op: op, Inputs: strings.Fields(inputs), Outputs: strings.Fields(outputs), Attributes: a.encode()}
}

func (a attrs) encode() (encoded []*onnx.Attribute) {
	for name, value := range a {
		switch v := value.(type) {
		case int:
			value = int64(v)
		case tensor.DType:
			value = int64(v)
		case float64:
			value = float32(v)
		case []int:
			value = converted[int64](v)
		case []float64:
			value = converted[float32](v)
		case *array:
			value = v.initializer(name)
		}
		encoded = append(encoded, &onnx.Attribute{Name: name, Value: value})
	}
	return encoded
}

func converted[To int64 | float32, From int | float64](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}

// list is the inputs or the outputs of a case.
type list []*array

func (l list) names(prefix string) []string {
	names := make([]string, len(l))
	for i, a := range l {
		if a != nil {
			names[i] = fmt.Sprint(prefix, i)
		}
	}
	return names
}
