package operators_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/compile/operators"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func TestNewSizesNeedNoCompilation(t *testing.T) {
	ints := func(name string, elements ...int) *onnx.Node {
		return nodeOf("Constant", "", name, attrs{"value_ints": elements})
	}
	pair := nodeOf("Constant", "", "pair", attrs{"value_floats": []float64{1, 2}})
	for name, nodes := range map[string][]*onnx.Node{
		"constant Pad": {ints("p", 0, 0, 1, -1, 0, 0, 2, 1), nodeOf("Pad", "x0 p", "y0", nil)},
		"reflect Pad":  {ints("p", 0, 0, 1, 1, 0, 0, 2, 1), nodeOf("Pad", "x0 p", "y0", attrs{"mode": "reflect"})},
		"Tile":         {nodeOf("Shape", "x0", "r", nil), nodeOf("Tile", "x0 r", "y0", nil)},
		"Trilu":        {nodeOf("Trilu", "x0", "y0", nil)},
		"CumSum":       {ints("a", 2), nodeOf("CumSum", "x0 a", "y0", attrs{"exclusive": 1, "reverse": 1})},
		"TopK":         {nodeOf("Shape", "x0", "k", attrs{"end": 1}), nodeOf("TopK", "x0 k", "y0 i", nil)},
		"ArgMax":       {nodeOf("ArgMax", "x0", "y0", attrs{"select_last_index": 1})},
		"ScatterND":    {ints("i", 1), nodeOf("GatherND", "x0 i", "u", nil), nodeOf("ScatterND", "x0 i u", "y0", nil)},
		"Einsum":       {nodeOf("Einsum", "x0 x0", "y0", attrs{"equation": "bchw,bcvw->bhv"})},
		"SpaceToDepth": {nodeOf("SpaceToDepth", "x0", "d", attrs{"blocksize": 2}), nodeOf("DepthToSpace", "d", "y0", attrs{"blocksize": 2})},
		"GroupNorm":    {pair, nodeOf("GroupNormalization", "x0 pair pair", "y0", attrs{"num_groups": 1})},
		"DFT":          {nodeOf("Transpose", "x0", "z", attrs{"perm": []int{0, 2, 3, 1}}), nodeOf("DFT", "z", "y0", nil)},
		"Range": {
			nodeOf("Size", "x0", "size", nil), nodeOf("CastLike", "size x0", "end", nil),
			nodeOf("Constant", "", "one", attrs{"value_float": 1.0}), nodeOf("Range", "one end one", "y0", nil),
		},
	} {
		t.Run(name, func(t *testing.T) {
			stage := lowerFor(t, opCase{nodes: nodes, in: list{counting(1, 1, 1, 1)}}.model(false), 3, 2, 6, 8)
			if stage.Next != nil {
				t.Fatalf("the stage ends at %s", stage.Origin.Label)
			}
			if _, ok := stage.Graph.Dims.Evaluate([]int{2, 2, 4, 6}); !ok {
				t.Error("another shape breaks a guard")
			}
		})
	}
}

// lowerFor lowers a model whose one input is float32, for a shape.
func lowerFor(t *testing.T, model *onnx.Model, dims ...int) *lower.Stage {
	var linker lower.Linker
	job := &ir.JobTag{}
	body, _, err := lower.Resolve(lower.Source{Model: model, Table: operators.Builtin, Job: job})
	if err != nil {
		t.Fatal(err)
	}
	if err := linker.Add(job, body, nil, nil); err != nil {
		t.Fatal(err)
	}
	function, _, err := linker.Link(nil)
	return must(must(function, err).Lower([]value.Value{&value.Tensor{DType: abi.Float32, Dims: dims}}))
}
