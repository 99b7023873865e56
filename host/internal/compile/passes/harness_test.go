package passes_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/passes"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// pattern is a graph, and the steps that it must come to.
type pattern struct {
	// steps are separated by spaces. Their order does not matter.
	steps string
	build func(b *builder) *ir.Tensor
}

// Two sizes that are free. Each input has symbols of its own for them.
const batch, length = -1, -2

// sizes gives the free sizes of a run. The first is what graphs are built for.
var sizes = []map[int]int{{batch: 2, length: 5}, {batch: 3, length: 7}, {batch: 1, length: 1}}

// checkPatterns also checks that optimising keeps each answer, at sizes that it has not seen.
func checkPatterns(t *testing.T, patterns map[string]pattern) {
	for _, name := range slices.Sorted(maps.Keys(patterns)) {
		t.Run(name, func(t *testing.T) {
			p := patterns[name]
			plain, optimized := compile(t, p.build, func(*ir.Graph) {}), compile(t, p.build, passes.Optimize)
			if got, want := optimized.steps(), slices.Sorted(strings.FieldsSeq(p.steps)); !slices.Equal(got, want) {
				t.Errorf("got the steps %v, want %v", got, want)
			}
			for _, free := range sizes {
				expectClose(t, optimized.run(t, free), plain.run(t, free))
			}
		})
	}
}

func expectClose(t *testing.T, got, want []float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(x, y float64) bool {
		return x == y || math.Abs(x-y) <= 1e-5*max(math.Abs(y), 1) || math.IsNaN(x) && math.IsNaN(y)
	}) {
		t.Errorf("got %.4g, want %.4g", got, want)
	}
}

type builder struct {
	*ir.Graph
	shapes [][]int // of the inputs
}

func compile(t *testing.T, build func(*builder) *ir.Tensor, pass func(*ir.Graph)) *builder {
	b := &builder{Graph: ir.New()}
	b.Jobs = []*ir.JobTag{{Device: "test"}}
	b.Origin.Job = b.Jobs[0]
	if err := ir.Try(func() {
		b.Outputs = []*ir.Tensor{build(b)}
		pass(b.Graph)
		passes.Materialize(b.Graph)
	}); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *builder) input(shape ...int) *ir.Tensor {
	b.shapes = append(b.shapes, shape)
	return b.Input(len(b.shapes)-1, &value.Tensor{DType: abi.Float32, Dims: resolve(shape, sizes[0])}, shape)
}

func (b *builder) weights(dims ...int) *ir.Tensor { return b.Constant(noise(len(b.Tensors), dims)) }

func resolve(shape []int, free map[int]int) []int {
	dims := slices.Clone(shape)
	for axis, size := range dims {
		if size < 0 {
			dims[axis] = free[size]
		}
	}
	return dims
}

func noise(seed int, dims []int) *ir.Constant {
	c, r := ir.NewConstant(abi.Float32, dims...), rand.New(rand.NewPCG(uint64(seed), 0))
	for i := range c.View().Len() {
		abi.Elements[float32](c.Bytes())[i] = float32(r.NormFloat64())
	}
	return c
}

func (b *builder) steps() (names []string) {
	for _, v := range b.Tensors {
		if name := v.OpName(); !v.IsView() && name != "Input" && name != "Constant" {
			names = append(names, name)
		}
	}
	return slices.Sorted(slices.Values(names))
}

// run interprets the graph with the reference kernels.
func (b *builder) run(t *testing.T, free map[int]int) []float64 {
	y, err := b.try(t, free)
	if err != nil {
		t.Fatal(err)
	}
	return y
}

// try is run, but returns a kernel's error.
func (b *builder) try(t *testing.T, free map[int]int) ([]float64, error) {
	var symbols []int
	for _, s := range b.Symbols {
		symbols = append(symbols, resolve(b.shapes[s.Input], free)[s.Index])
	}
	values, ok := b.Dims.Evaluate(symbols)
	if !ok {
		t.Fatalf("the sizes %v need another compilation", symbols)
	}
	m := machine{values, map[*ir.Tensor][]byte{}}
	for _, v := range b.Tensors {
		if !v.IsView() {
			if err := m.compute(v); err != nil {
				return nil, err
			}
		}
	}
	return ir.ReadFloats(m.view(b.Outputs[0])), nil
}

type machine struct {
	dim.Values
	memory map[*ir.Tensor][]byte
}

func (m machine) view(v *ir.Tensor) abi.View {
	l, _ := v.Layout()
	return abi.View{DType: v.DType, Data: m.memory[l.Base], Layout: abi.Layout{Offset: m.Of(l.Offset), Dims: m.All(l.Dims), Strides: m.All(l.Strides)}}
}

func (m machine) compute(v *ir.Tensor) (err error) {
	m.memory[v] = ir.NewConstant(v.DType, m.All(v.Shape)...).Bytes()
	var inputs []abi.View
	for _, in := range v.Inputs {
		inputs = append(inputs, m.view(in))
	}
	switch out := m.view(v); op := v.Op.(type) {
	case *ir.Input:
		m.memory[v] = noise(-1-op.Index, out.Dims).Bytes()
	case *ir.Constant:
		m.memory[v] = op.Bytes()
	case ir.Concat:
		for i := 0; i < len(inputs) && err == nil; i++ {
			out.Dims = inputs[i].Dims
			err = reference.Run(&abi.Call{Node: &abi.Node{Primitive: abi.Copy{}}, Inputs: inputs[i : i+1], Outputs: []abi.View{out}})
			out.Offset += out.Dims[op.Axis] * out.Strides[op.Axis]
		}
	default:
		err = reference.Run(&abi.Call{Node: v.Node(), Inputs: inputs, Outputs: []abi.View{out}, Params: m.All(v.Params)})
	}
	return err
}
