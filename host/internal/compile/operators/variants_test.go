package operators_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/compile/operators"
	"github.com/tenon-runtime/tenon/host/internal/compile/passes"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// A decoder meets a new size at every token, and a detector at every image. Each
// must be one stage, whose guards hold for other sizes.
func TestOneCompilationServesOtherSizes(t *testing.T) {
	cache := func(s int) *array { return zeroed(2, 2, s, 4) }
	image := func(s int) *array { return zeroed(2, 2, s, s+1) }
	token, tokens, table := zeroed(2, 1, 8), zeroed(2, 1, 16), zeroed(64, 2)
	two := []int{2, 2}
	for name, sized := range map[string]func(s int) opCase{
		"Attention": func(s int) opCase {
			return opCase{op: "Attention", attrs: attrs{"is_causal": 1}, in: list{cache(1), cache(1), cache(1), zeroed(1, s+1), cache(s), cache(s)}}
		},
		"MultiHeadAttention": func(s int) opCase {
			return opCase{op: "MultiHeadAttention", domain: "com.microsoft", attrs: attrs{"num_heads": 2, "unidirectional": 1},
				in: list{token, token, token, nil, nil, nil, cache(s), cache(s)}}
		},
		"GroupQueryAttention": func(s int) opCase {
			return opCase{op: "GroupQueryAttention", domain: "com.microsoft", attrs: attrs{"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1},
				in: list{tokens, token, token, cache(s), cache(s), vector(int32(s), int32(s)), vector(int32(s + 1)), table, table}}
		},
		"LSTM": func(s int) opCase {
			return opCase{op: "LSTM", attrs: attrs{"direction": "bidirectional"}, in: list{zeroed(s, s+1, 3), zeroed(2, 8, 3), zeroed(2, 8, 2), zeroed(2, 16)}}
		},
		"GRU": func(s int) opCase {
			return opCase{op: "GRU", attrs: attrs{"linear_before_reset": 1}, in: list{zeroed(s, 1, 3), zeroed(1, 6, 3), zeroed(1, 6, 2), nil, vector(int32(s))}}
		},
		"TensorScatter": func(s int) opCase {
			return opCase{op: "TensorScatter", in: list{cache(s), cache(1), i64(int64(s-1), 0)}}
		},
		"Resize by scales": func(s int) opCase { return opCase{op: "Resize", in: list{image(s), nil, f32(1, 1, 2, 1.5)}} },
		"Resize by changing scales": func(s int) opCase {
			return opCase{op: "Upsample", opset: 9, in: list{image(s), f32(1, 1, 50/float64(s), 2)}}
		},
		"Resize by scales that follow from sizes": func(s int) opCase {
			return opCase{opset: 9, in: list{image(s), image(3*s).shaped(2, 2, 3*s+1, 3*s)}, nodes: []*onnx.Node{
				nodeOf("Shape", "x0", "from", nil), nodeOf("Cast", "from", "down", attrs{"to": tensor.Float32}),
				nodeOf("Shape", "x1", "to", nil), nodeOf("Cast", "to", "up", attrs{"to": tensor.Float32}),
				nodeOf("Div", "up down", "scales", nil), nodeOf("Upsample", "x0 scales", "y0", nil),
			}}
		},
		"Range of floats": func(s int) opCase {
			return opCase{op: "Range", in: list{f32(0.5).shaped(), f32(float64(s)).shaped(), f32(0.25).shaped()}}
		},
		"Resize to sizes": func(s int) opCase {
			return opCase{op: "Resize", attrs: attrs{"mode": "linear"}, in: list{image(s), nil, nil, i64(2, 2, int64(s*s), 50)}}
		},
		"ConvTranspose": func(s int) opCase {
			return opCase{op: "ConvTranspose", attrs: attrs{"strides": two, "pads": []int{1, 1, 1, 1}}, in: list{image(s), zeroed(2, 3, 4, 4)}}
		},
		"MaxPool": func(s int) opCase {
			return opCase{op: "MaxPool", attrs: attrs{"kernel_shape": two, "strides": two, "auto_pad": "SAME_UPPER"}, in: list{image(s)}, want: list{token, token}}
		},
		"GridSample": func(s int) opCase { return opCase{op: "GridSample", in: list{image(s), zeroed(2, s, s, 2)}} },
	} {
		t.Run(name, func(t *testing.T) {
			g := compileInOneStage(t, sized(5))
			for _, size := range []int{6, 13} {
				if !guardsHold(g, sized(size).arguments(t)) {
					t.Errorf("size %d needs another compilation", size)
				}
			}
		})
	}
}

func TestACacheIsCopiedOnce(t *testing.T) {
	cache, head, token, tokens := zeroed(2, 2, 500, 32), zeroed(2, 2, 1, 32), zeroed(2, 1, 64), zeroed(2, 1, 128)
	three, two := list{token, token, token}, attrs{"num_heads": 2}
	for _, c := range []opCase{
		{op: "Attention", in: list{head, head, head, nil, cache, cache}, want: three},
		{op: "MultiHeadAttention", domain: "com.microsoft", attrs: two, in: list{token, token, token, nil, nil, nil, cache, cache}, want: three},
		{op: "GroupQueryAttention", domain: "com.microsoft", attrs: attrs{"num_heads": 4, "kv_num_heads": 2},
			in: list{tokens, token, token, cache, cache, vector[int32](500, 7), vector[int32](501)}, want: three},
		{op: "Attention", domain: "com.microsoft", attrs: two,
			in: list{token, zeroed(64, 192), nil, nil, zeroed(2, 2, 2, 500, 32)}, want: three[:2]},
		{op: "TensorScatter", in: list{zeroed(4, 2, 500, 32), zeroed(4, 2, 1, 32)}},
	} {
		written, both := 0, 2*2*2*500*32
		for _, v := range compileInOneStage(t, c).Tensors {
			if _, given := v.Op.(*ir.Input); !given && !v.IsView() {
				written += v.Len().Hint()
			}
		}
		if written > both*5/4 {
			t.Errorf("%s %s writes %d elements, for a cache of %d", c.domain, c.op, written, both)
		}
	}
}

// The host could follow a few integers one by one, but only by fixing how many they are.
func TestDataThatDecidesAShapeMayHaveAnyLength(t *testing.T) {
	for name, nodes := range map[string][]*onnx.Node{
		"its sum":       {nodeOf("ReduceSum", "x0", "n", nil), nodeOf("ConstantOfShape", "n", "y0", nil)},
		"a running sum": {nodeOf("Constant", "", "axis", attrs{"value_int": 0}), nodeOf("CumSum", "x0 axis", "n", nil), nodeOf("ConstantOfShape", "n", "y0", nil)},
		"its parts":     {nodeOf("SplitToSequence", "x0 x0", "parts", nil), nodeOf("SequenceLength", "parts", "y0", nil)},
	} {
		t.Run(name, func(t *testing.T) {
			stage := lowerFirstStage(t, opCase{nodes: nodes, in: list{i64(1, 1, 1)}})
			if !guardsHold(stage.Graph, opCase{in: list{i64(1, 1, 1, 1, 1)}}.arguments(t)) {
				t.Error("another length needs another compilation")
			}
		})
	}
}

func compileInOneStage(t *testing.T, c opCase) *ir.Graph {
	stage := lowerFirstStage(t, c)
	if stage.Next != nil {
		t.Fatalf("a stage ends at %s", stage.Origin.Label)
	}
	passes.Optimize(stage.Graph)
	passes.Materialize(stage.Graph)
	return stage.Graph
}

func lowerFirstStage(t *testing.T, c opCase) *lower.Stage {
	job := &ir.JobTag{}
	body, _, err := lower.Resolve(lower.Source{Model: c.model(false), Table: operators.Builtin, Job: job})
	if err != nil {
		t.Fatal(err)
	}
	var linker lower.Linker
	if err := linker.Add(job, body, nil, nil); err != nil {
		t.Fatal(err)
	}
	f, _, err := linker.Link(nil)
	if err != nil {
		t.Fatal(err)
	}
	stage, err := f.Lower(c.arguments(t))
	if err != nil {
		t.Fatal(err)
	}
	return stage
}

func (c opCase) arguments(t *testing.T) (args []value.Value) {
	for _, in := range c.in {
		if in != nil {
			arg := must(value.New(in.DType, in.Dims))
			t.Cleanup(arg.Release)
			copy(arg.Bytes(), in.Data)
			args = append(args, arg)
		}
	}
	return args
}

func guardsHold(g *ir.Graph, args []value.Value) bool {
	var symbols []int
	for _, s := range g.Symbols {
		symbols = append(symbols, s.Read(args[s.Input].(*value.Tensor)))
	}
	_, hold := g.Dims.Evaluate(symbols)
	return hold
}
