package protocol

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
)

// EncodeProgram returns a program as a message.
func EncodeProgram(p *abi.Program) (*devicepb.Program, error) {
	message := &devicepb.Program{}
	for _, b := range p.Buffers {
		message.Buffers = append(message.Buffers, &devicepb.Buffer{
			Space:   devicepb.Buffer_Space(b.Space),
			Segment: uint64(b.Region.Segment),
			Offset:  int64(b.Region.Offset),
			Size:    int64(b.Region.Size),
		})
	}
	for _, node := range p.Nodes {
		attributes, err := json.Marshal(node.Primitive)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", node.Label, err)
		}
		message.Nodes = append(message.Nodes, &devicepb.Node{
			Label:      strings.ToValidUTF8(node.Label, "\uFFFD"), // it comes from the model's file
			Primitive:  abi.NameOf(node.Primitive),
			Attributes: attributes,
			Inputs:     each(node.Inputs, encodeOperand),
			Outputs:    each(node.Outputs, encodeOperand),
			Epilogue:   each(node.Epilogue, encodeStep),
			Params:     uint32(node.Params),
		})
	}
	return message, nil
}

// EncodeRegion returns a region's place as a message.
func EncodeRegion(r abi.Region) *devicepb.Region {
	return &devicepb.Region{Segment: uint64(r.Segment), Offset: int64(r.Offset), Size: int64(r.Size)}
}

func encodeOperand(o abi.Operand) *devicepb.Operand {
	message := &devicepb.Operand{Buffer: uint32(o.Buffer), Dtype: uint32(o.DType), Rank: uint32(o.Rank)}
	if l := o.Fixed; l != nil {
		message.Fixed = &devicepb.Layout{Offset: int64(l.Offset), Dims: convert[int64](l.Dims), Strides: convert[int64](l.Strides)}
	}
	return message
}

func encodeStep(s abi.Step) *devicepb.Step {
	return &devicepb.Step{Func: string(s.Func), Input: uint32(s.Input), Swap: s.Swap}
}

func each[From, To any](list []From, f func(From) To) []To {
	var result []To
	for _, item := range list {
		result = append(result, f(item))
	}
	return result
}

func convert[To, From int | int64](list []From) []To {
	return each(list, func(n From) To { return To(n) })
}
