package pipeline

import (
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/decode"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Stage is one job of a checkpoint's plan. Stages are wired by the names of their tensors.
type Stage struct {
	Name string
	File *onnx.File
	// Operators are those of its nodes that no other model can use, by qualified name.
	Operators map[string]*lower.Operator
	// In and Out map the stage's own tensor names to the plan's, where they differ.
	In, Out map[string]string
	// Queue, if not nil, cuts runs into batches. Neighbours that share one run together on each batch.
	Queue *Queue
	// Function, if not nil, takes the stage out of the plan's chain, for the scheduler to call.
	// Such a stage may have no File, and is then left out unless the config gives an op for it.
	Function *decode.Function
	// IsEncoder says that the scheduler calls it on a decoder's source. Unlike the step, [Pipeline.Start] does not compile it.
	IsEncoder bool
}

// domain is that of the operators that only a pipeline's stages have.
const domain = "tenon"

type ports = []onnx.ValueInfo

// port is a tensor whose first axis has a name.
func port(name string, dtype abi.DType, axis string, sizes ...int) onnx.ValueInfo {
	return onnx.ValueInfo{Name: name, Type: architecture.Type(dtype, axis, sizes...)}
}

func optional(p onnx.ValueInfo) onnx.ValueInfo {
	p.Type = &onnx.Type{Kind: onnx.OptionalKind, Elem: p.Type}
	return p
}

// hostStage is a stage that the host computes with step, as an operator of the given name.
func (p *Pipeline) hostStage(name, operator string, in, out ports, step func(*call)) Stage {
	node := &onnx.Node{Name: name, Domain: domain, Op: operator}
	for _, port := range in {
		node.Inputs = append(node.Inputs, port.Name)
	}
	for _, port := range out {
		node.Outputs = append(node.Outputs, port.Name)
	}
	run := func(rt lower.Runtime, args []value.Value) []value.Value {
		c := &call{rt, p.settingsOf(rt.Context()), node, args, make([]value.Value, len(out))}
		step(c)
		return c.results
	}
	return Stage{
		Name: name,
		File: &onnx.File{Model: &onnx.Model{Graph: &onnx.Graph{Inputs: in, Nodes: []*onnx.Node{node}, Outputs: out}}},
		Operators: map[string]*lower.Operator{lower.QualifiedName(domain, operator): {
			Lower: func(c *lower.Context) []value.Value { return c.Host(run, inputsOf(c)...) },
		}},
	}
}

func inputsOf(c *lower.Context) []value.Value {
	args := make([]value.Value, c.NumInputs())
	for i := range args {
		args[i] = c.Value(i)
	}
	return args
}

// call is one run of a host stage. It finds tensors by the names of the stage's ports.
type call struct {
	lower.Runtime
	*settings
	node          *onnx.Node
	args, results []value.Value
}

// in returns an input, which is nil if it is optional and left out.
func (c *call) in(name string) *value.Tensor {
	t, _ := c.args[slices.Index(c.node.Inputs, name)].(*value.Tensor)
	return t
}

func (c *call) strings(name string) []string { return c.in(name).Strings }
func (c *call) ints(name string) []int64     { return abi.Elements[int64](c.in(name).Bytes()) }
func (c *call) floats(name string) []float32 { return abi.Elements[float32](c.in(name).Bytes()) }

func (c *call) out(name string, dtype abi.DType, dims ...int) *value.Tensor {
	t := c.New(dtype, dims...)
	c.results[slices.Index(c.node.Outputs, name)] = t
	return t
}

func (c *call) outInts(name string, count int) []int64 {
	return abi.Elements[int64](c.out(name, abi.Int64, count).Bytes())
}

func (c *call) outFloats(name string, dims ...int) []float32 {
	return abi.Elements[float32](c.out(name, abi.Float32, dims...).Bytes())
}

func (c *call) outStrings(name string, strings []string) {
	c.out(name, abi.String, len(strings)).SetStrings(strings)
}

// eachRow calls f for every row, on all cores, a share of so many rows at a time. Of the rows
// that fail, it stops the step with the first.
func (c *call) eachRow(rows, share int, f func(row int) error) {
	failures := make([]error, (rows+share-1)/share)
	work := func(i int) error {
		failures[i] = ir.Try(func() {
			for row := i * share; row < min((i+1)*share, rows); row++ {
				c.Poll()
				if err := f(row); err != nil {
					ir.Check(&RowError{row, err})
				}
			}
		})
		return failures[i]
	}
	if len(failures) == 1 {
		ir.Check(work(0))
		return
	}
	group, failed := errgroup.WithContext(c.Context())
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(failures) && failed.Err() == nil; i++ {
		group.Go(func() error { return work(i) })
	}
	_ = group.Wait() // failures has the same, in order
	for _, err := range failures {
		ir.Check(err)
	}
	c.Poll()
}

// paired returns the number of rows that two inputs make, of which one may have a single text for all.
func (c *call) paired(a, b string) int {
	n, m := len(c.strings(a)), len(c.strings(b))
	if n != m && n != 1 && m != 1 {
		ir.Fail("%s has %d texts and %s has %d: expected as many, or one for all", a, n, b, m)
	}
	if n == 1 {
		return m
	}
	return n
}

// at returns a row of an input that paired has checked.
func at[T any](rows []T, row int) T { return rows[row%len(rows)] }
