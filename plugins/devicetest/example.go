package devicetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
)

// example is a use of a primitive, apart from where its operands lie.
type example struct {
	primitive abi.Primitive
	output    operand
	inputs    []operand
	params    []int
	// noEpilogue keeps the example from the styles that add one.
	noEpilogue bool
}

type operand struct {
	dtype  abi.DType
	dims   []int
	values func(*rand.Rand) float64
	// elements, if set, are the very elements of an Int64 operand.
	elements []int64
	// alwaysDense keeps an input dense in every style.
	alwaysDense bool
}

// A family makes examples for a dtype, with n along some axis such as the batch. The
// list must differ with n only in its dimensions. Examples that the reference does not
// define for the dtype are left out later.
type family func(dtype abi.DType, n int) []example

var families = []family{unaries, binaries, conversions, movements, reductions, products, packedRows, paged, rotations, recurrences, loopEnds, windows, regions, quantized, blockWeights, manyTiles, extremeFunctions, outliers}

// recipe makes one example at any size.
type recipe func(n int) example

// recipes returns the recipes of a primitive, those for float32 first.
func recipes(primitive string) (list []recipe) {
	for dtype := range abi.DType(255) {
		if dtype.Bits() == 0 {
			continue
		}
		for _, makeExamples := range families {
			for i, e := range makeExamples(dtype, 1) {
				if abi.NameOf(e.primitive) == primitive && e.defined() {
					list = append(list, func(n int) example { return makeExamples(dtype, n)[i] })
				}
			}
		}
	}
	return list
}

func use(primitive abi.Primitive, output operand, inputs ...operand) example {
	return example{primitive: primitive, output: output, inputs: inputs}
}

func (e example) with(params ...int) example {
	e.params = params
	return e
}

func (e example) defined() bool {
	node := &abi.Node{Primitive: e.primitive, Outputs: []abi.Operand{{DType: e.output.dtype}}}
	for _, input := range e.inputs {
		node.Inputs = append(node.Inputs, abi.Operand{DType: input.dtype})
	}
	return reference.Supports(node) == nil
}

// keepsShape reports whether the output could be the first input.
func (e example) keepsShape() bool {
	return len(e.inputs) > 0 && e.inputs[0].dtype == e.output.dtype && slices.Equal(e.inputs[0].dims, e.output.dims)
}

func (e example) String() string {
	return fmt.Sprintf("%+v of %v to %v", e.primitive, e.inputs, e.output)
}

func (o operand) String() string { return fmt.Sprint(o.dtype, o.dims) }

// some returns an operand of small numbers.
func some(dtype abi.DType, dims ...int) operand {
	o := operand{dtype: dtype, dims: dims}
	switch {
	case dtype.IsFloat():
		return o.from(-2, 2)
	case dtype.IsSigned():
		return o.from(-9, 9)
	case dtype == abi.Bool:
		return o.from(0, 1)
	}
	return o.from(0, 9)
}

// from has the elements lie between two bounds, which integers may equal.
func (o operand) from(low, high float64) operand {
	o.values = func(r *rand.Rand) float64 {
		if o.dtype.IsFloat() {
			return low + (high-low)*r.Float64()
		}
		return math.Floor(low + (high-low+1)*r.Float64())
	}
	return o
}

// sprinkled puts special values among the elements of a float operand.
func (o operand) sprinkled(specials ...float64) operand {
	if ordinary := o.values; o.dtype.IsFloat() {
		o.values = func(r *rand.Rand) float64 {
			if i := r.IntN(32); i < len(specials) {
				return specials[i]
			}
			return ordinary(r)
		}
	}
	return o
}

// weights returns an operand that keeps a sum of the given number of products near 1.
func weights(dtype abi.DType, terms int, dims ...int) operand {
	o := some(dtype, dims...)
	if dtype.IsFloat() {
		bound := 1 / math.Sqrt(float64(max(terms, 1)))
		o = o.from(-bound, bound)
	}
	return o
}

// indices returns indices into an axis of the given size, some counted from its end.
func indices(size int, dims ...int) operand {
	return some(abi.Int64, dims...).from(-float64(size), float64(size-1))
}
