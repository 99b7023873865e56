package devicetest

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// tensor is an operand with a buffer of its own. In the arena it has no Data.
type tensor struct {
	abi.View
	space  abi.Space
	region abi.Region
	fixed  bool
}

// call is a node with its tensors.
type call struct {
	primitive abi.Primitive
	inputs    []*tensor
	output    *tensor
	epilogue  []abi.Step
	params    []int
}

func (c *call) operands() []*tensor { return append(slices.Clip(c.inputs), c.output) }

// between returns the same call with another first input and another output.
func (c *call) between(input, output *tensor) *call {
	moved := *c
	moved.inputs, moved.output = append([]*tensor{input}, c.inputs[1:]...), output
	return &moved
}

// job is calls that run in order.
type job []*call

// buffers returns each tensor once.
func (j job) buffers() (tensors []*tensor) {
	for _, c := range j {
		for _, t := range c.operands() {
			if !slices.Contains(tensors, t) {
				tensors = append(tensors, t)
			}
		}
	}
	return tensors
}

func (j job) program() *abi.Program {
	p, buffers := &abi.Program{}, j.buffers()
	for _, t := range buffers {
		buffer := abi.Buffer{Space: t.space}
		if t.space == abi.Constant {
			buffer.Region = t.region
		}
		p.Buffers = append(p.Buffers, buffer)
	}
	for _, c := range j {
		var operands []abi.Operand
		for _, t := range c.operands() {
			operand := abi.Operand{Buffer: slices.Index(buffers, t), DType: t.DType, Rank: len(t.Dims)}
			if t.fixed {
				operand.Fixed = &t.Layout
			}
			operands = append(operands, operand)
		}
		p.Nodes = append(p.Nodes, abi.Node{
			Label: abi.NameOf(c.primitive), Primitive: c.primitive, Epilogue: c.epilogue, Params: len(c.params),
			Inputs: operands[:len(c.inputs)], Outputs: operands[len(c.inputs):],
		})
	}
	return p
}

// binding encodes the job as [abi.Binding] describes.
func (j job) binding(arenaSize int) []int64 {
	words := []int{arenaSize}
	for _, t := range j.buffers() {
		words = append(words, int(t.region.Segment), t.region.Offset, t.region.Size)
	}
	for _, c := range j {
		for _, t := range c.operands() {
			words = append(append(append(words, t.Offset), t.Dims...), t.Strides...)
		}
		words = append(words, c.params...)
	}
	return lists.Convert[int64](words)
}
