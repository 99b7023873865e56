package protocol

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
)

// DecodeProgram reads a program. locate maps the region of a constant to its bytes.
func DecodeProgram(message *devicepb.Program, locate func(abi.Region) ([]byte, error)) (*abi.Program, error) {
	p := &abi.Program{}
	for i, b := range message.Buffers {
		buffer := abi.Buffer{Space: abi.Space(b.Space)}
		if buffer.Space == abi.Constant {
			buffer.Region = abi.Region{Segment: abi.SegmentID(b.Segment), Offset: int(b.Offset), Size: int(b.Size)}
			var err error
			if buffer.Region.Data, err = locate(buffer.Region); err != nil {
				return nil, fmt.Errorf("constant %d: %w", i, err)
			}
		}
		p.Buffers = append(p.Buffers, buffer)
	}
	for _, n := range message.Nodes {
		node, err := DecodeNode(n)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", n.Label, err)
		}
		for _, operands := range [][]abi.Operand{node.Inputs, node.Outputs} {
			for _, operand := range operands {
				if !inBounds(operand, p.Buffers) {
					return nil, fmt.Errorf("%s: an operand lies outside the program's buffers", n.Label)
				}
			}
		}
		p.Nodes = append(p.Nodes, node)
	}
	return p, nil
}

// DecodeNode reads one node. It fails for a primitive, attribute or dtype that this build lacks.
func DecodeNode(message *devicepb.Node) (abi.Node, error) {
	for _, operand := range slices.Concat(message.Inputs, message.Outputs) {
		if dtype := abi.DType(operand.Dtype); uint32(dtype) != operand.Dtype || !dtype.Valid() {
			return abi.Node{}, fmt.Errorf("unknown dtype %d", operand.Dtype)
		}
	}
	primitive, err := abi.ParsePrimitive(message.Primitive, message.Attributes)
	return abi.Node{
		Label:     message.Label,
		Primitive: primitive,
		Inputs:    each(message.Inputs, decodeOperand),
		Outputs:   each(message.Outputs, decodeOperand),
		Epilogue:  each(message.Epilogue, decodeStep),
		Params:    int(message.Params),
	}, err
}

// DecodeRegion reads a region's place.
func DecodeRegion(message *devicepb.Region) abi.Region {
	return abi.Region{Segment: abi.SegmentID(message.GetSegment()), Offset: int(message.GetOffset()), Size: int(message.GetSize())}
}

func decodeOperand(message *devicepb.Operand) abi.Operand {
	o := abi.Operand{Buffer: int(message.Buffer), DType: abi.DType(message.Dtype), Rank: int(message.Rank)}
	if l := message.Fixed; l != nil {
		o.Fixed = &abi.Layout{Offset: int(l.Offset), Dims: convert[int](l.Dims), Strides: convert[int](l.Strides)}
	}
	return o
}

func decodeStep(message *devicepb.Step) abi.Step {
	return abi.Step{Func: abi.Func(message.Func), Input: int(message.Input), Swap: message.Swap}
}

// inBounds checks what a device may read before any binding: a fixed constant.
func inBounds(o abi.Operand, buffers []abi.Buffer) bool {
	if o.Buffer >= len(buffers) {
		return false
	}
	buffer := buffers[o.Buffer]
	if o.Fixed == nil || buffer.Space != abi.Constant {
		return true
	}
	return len(o.Fixed.Dims) == o.Rank && len(o.Fixed.Strides) == o.Rank &&
		o.Fixed.Within(buffer.Region.Size*8/max(o.DType.Bits(), 1))
}
