package devicetest

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
)

// tolerances bound |got − want| / (1 + |want|), on inputs of about 1. Integers and Bool
// have none, and nor have the primitives that only move or convert. A float of 8 bits
// or fewer may be the reference's neighbour.
var tolerances = map[abi.DType]float64{
	abi.Float64: 1e-10, abi.Float32: 1e-4, abi.Float16: 5e-3, abi.BFloat16: 4e-2,
	abi.Float8E4M3FN: 0.125, abi.Float8E4M3FNUZ: 0.125, abi.Float8E5M2: 0.25, abi.Float8E5M2FNUZ: 0.25,
	abi.Float4E2M1: 0.5, abi.Float8E8M0: 1,
}

func (c *call) tolerance() float64 {
	switch c.primitive.(type) {
	case abi.Copy, abi.Gather, abi.GatherElements, abi.Append, abi.StorePages, abi.StoreRow, abi.Select, abi.Cast, abi.Bitcast:
		return 0
	}
	return tolerances[c.output.DType]
}

// expect works out what a call should do, from its buffers as they are now, and returns
// a function that checks whether it has. Its error is the reference kernel's.
func (c *call) expect() (verify func() error, err error) {
	want := c.output.View
	want.Data = slices.Clone(want.Data)
	bound := &abi.Call{Node: &abi.Node{Primitive: c.primitive, Epilogue: c.epilogue}, Outputs: []abi.View{want}, Params: c.params}
	for _, input := range c.inputs {
		view := input.View
		view.Data = slices.Clone(view.Data)
		bound.Inputs = append(bound.Inputs, view)
	}
	return func() error {
		for i, input := range c.inputs {
			if input != c.output && !bytes.Equal(input.Data, bound.Inputs[i].Data) {
				return fmt.Errorf("the device wrote to input %d", i)
			}
		}
		return c.compare(c.output.Data, want.Data)
	}, reference.Run(bound)
}

// compare compares two forms of the output's whole buffer, so a stray write shows too.
func (c *call) compare(got, want []byte) error {
	if bytes.Equal(got, want) {
		return nil
	}
	dtype, tolerance := c.output.DType, c.tolerance()
	wanted := numbers(dtype, want)
	for i, x := range numbers(dtype, got) {
		y := wanted[i]
		if x == y || math.IsNaN(x) && math.IsNaN(y) || !math.IsInf(y, 0) && math.Abs(x-y) <= tolerance*(1+math.Abs(y)) {
			continue
		}
		return fmt.Errorf("element %d of the output's buffer (%+v) is %v, and should be %v within %g", i, c.output.Layout, x, y, tolerance)
	}
	if !dtype.IsFloat() {
		return fmt.Errorf("the bits of the %v output differ from the reference's", dtype)
	}
	return nil
}

func flat(dtype abi.DType, data []byte) abi.View {
	return abi.View{DType: dtype, Data: data, Layout: abi.Dense(len(data) * 8 / dtype.Bits())}
}

func numbers(dtype abi.DType, data []byte) []float64 {
	from := flat(dtype, data)
	result := make([]float64, from.Len())
	convert(flat(abi.Float64, abi.Bytes(result)), from)
	return result
}

func convert(to, from abi.View) {
	if err := reference.Run(&abi.Call{Node: &abi.Node{Primitive: abi.Cast{}}, Inputs: []abi.View{from}, Outputs: []abi.View{to}}); err != nil {
		panic(err) // Cast takes every dtype of fixed width
	}
}
