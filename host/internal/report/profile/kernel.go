package profile

import (
	"fmt"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
)

// kernel is a node that was timed, or a whole job if none of its nodes was.
type kernel struct {
	op, shapes, node string
	abi.Timing
	flops, bytes float64
}

// kernels trusts no timing that lies outside the job.
func (j *JobTiming) kernels() (list []kernel) {
	whole := abi.Timing{End: j.End.Sub(j.Start)}
	untimed := kernel{op: "job " + j.Name, node: j.Name, Timing: whole}
	binding := abi.NewBinding(j.Program)
	if binding.Decode(j.Binding, func(abi.Region) ([]byte, error) { return nil, nil }) != nil {
		return []kernel{untimed}
	}
	for i, t := range j.Timings {
		call := &binding.Calls[i]
		k := kernel{opOf(call.Node), shapesOf(call), call.Node.Label, t, flopsOf(call), bytesOf(call)}
		untimed.flops, untimed.bytes = untimed.flops+k.flops, untimed.bytes+k.bytes
		if 0 <= t.Start && t.Start <= t.End && 0 < t.End && t.End <= whole.End {
			list = append(list, k)
		}
	}
	if list == nil {
		return []kernel{untimed}
	}
	return list
}

// opOf names a node's primitive and its epilogue, as in "MatMul+add+gelu".
func opOf(node *abi.Node) string {
	name := abi.NameOf(node.Primitive)
	switch p := node.Primitive.(type) {
	case abi.Unary:
		name = string(p.Func)
	case abi.Binary:
		name = string(p.Func)
	case abi.Compare:
		name = string(p.Func)
	}
	for _, step := range node.Epilogue {
		name += "+" + string(step.Func)
	}
	return name
}

// shapesOf gives the dimensions of the first two inputs, where they tell more than
// the output's, and then those.
func shapesOf(call *abi.Call) string {
	text := func(v abi.View) string { return strings.ReplaceAll(fmt.Sprint(v.Dims), " ", "×") }
	out, inputs := text(call.Outputs[0]), ""
	for _, in := range call.Inputs[:min(2, len(call.Inputs))] {
		if text(in) != out || depthOf(call) > 0 {
			inputs += text(in) + " "
		}
	}
	if dtype := call.Outputs[0].DType; dtype != abi.Float32 {
		out = dtype.String() + out
	}
	if inputs == "" {
		return out
	}
	return inputs + "→ " + out
}

// depthOf is the multiply-adds for each element of the output, by a product's plain
// definition. It is 0 for the other primitives.
func depthOf(call *abi.Call) float64 {
	switch call.Node.Primitive.(type) {
	case abi.MatMul, abi.MixedMatMul, abi.IntegerMatMul, abi.BlockMatMul, abi.QuantizedMatMul:
		a := call.Inputs[0].Dims
		return float64(a[len(a)-1])
	case abi.Conv, abi.IntegerConv:
		return float64(abi.Layout{Dims: call.Inputs[1].Dims[1:]}.Len())
	case abi.Recurrent:
		x := call.Inputs[0].Dims
		return float64(x[3]) * float64(x[0]) / float64(max(call.Outputs[0].Dims[0], 1))
	case abi.Attention:
		k, v := call.Inputs[1].Dims, call.Inputs[2].Dims
		return float64(k[1]) * float64(k[3]+v[3]) / float64(max(v[3], 1))
	}
	return 0
}

func flopsOf(call *abi.Call) float64 { return 2 * depthOf(call) * float64(call.Outputs[0].Len()) }

// bytesOf counts each element that a call reads or writes once.
func bytesOf(call *abi.Call) float64 {
	switch call.Node.Primitive.(type) {
	case abi.StorePages: // it reads the keys and the values, and writes them to a few slots
		return float64(2 * (footprint(call.Inputs[1]) + call.Outputs[0].DType.Size(call.Inputs[1].Len())))
	case abi.PagedAttention: // at most one layer of each page in the table
		pages := call.Inputs[1]
		return float64(2*footprint(call.Outputs[0]) + pages.DType.Size(call.Inputs[2].Len()*abi.Layout{Dims: pages.Dims[2:]}.Len()))
	}
	written := footprint(call.Outputs[0])
	total := written
	for i, in := range call.Inputs {
		size := footprint(in)
		switch call.Node.Primitive.(type) {
		case abi.Gather, abi.GatherElements:
			if i == 0 { // only what is picked is read
				size = min(size, written)
			}
		}
		total += size
	}
	return float64(total)
}

func footprint(v abi.View) int {
	count := 1
	for k, size := range v.Dims {
		if v.Strides[k] != 0 || size == 0 {
			count *= size
		}
	}
	return v.DType.Size(count)
}
