package reference

import (
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	gguf "github.com/tenon-runtime/tenon/internal/blocks"
	"github.com/tenon-runtime/tenon/internal/half"
)

// These primitives read weights that are stored narrower than the Float32 that they compute in.

func init() {
	reading := func(weights []abi.DType, inputs ...abi.DType) signature {
		return signature{inputs: inputs, output: shared, weights: weights, accepts: func(dtype abi.DType) bool { return dtype == abi.Float32 }}
	}
	define(mixedMatMul, func(p abi.MixedMatMul) signature {
		if p.Round {
			return reading([]abi.DType{abi.Float32}, shared, stored)
		}
		return reading([]abi.DType{abi.Float16, abi.BFloat16}, shared, stored)
	})
	define(quantizedMatMul, func(p abi.QuantizedMatMul) signature { return reading(sourcesOf(p.Format), shared, stored) })
	define(quantizedGather, func(p abi.QuantizedGather) signature { return reading(sourcesOf(p.Format), stored, abi.Int64) })
}

// sourcesOf lists the dtypes that weights can come to a block format from.
func sourcesOf(name string) []abi.DType {
	switch format := gguf.Formats[name]; {
	case format == nil || format.Bits == 0:
		return nil
	case format.Encodes():
		return []abi.DType{abi.Uint8, abi.Float32, abi.Float16, abi.BFloat16}
	}
	return []abi.DType{abi.Uint8}
}

// matMulBy runs a call as MatMul, with other weights.
func matMulBy(weights abi.View, call *abi.Call) error {
	plain := *call
	plain.Inputs = append([]abi.View{call.Inputs[0], weights}, call.Inputs[2:]...)
	return matMul[float64](abi.MatMul{}, &plain)
}

func mixedMatMul(p abi.MixedMatMul, call *abi.Call) error {
	weights := call.Inputs[1]
	if p.Round {
		rounded := loadAll[float64](weights)
		for i, w := range rounded {
			rounded[i] = float64(half.FromBFloat16(half.ToBFloat16(float32(w))))
		}
		weights = viewOver(abi.Float64, rounded, weights.Dims)
	}
	return matMulBy(weights, call)
}

func quantizedMatMul(p abi.QuantizedMatMul, call *abi.Call) error {
	a, w := call.Inputs[0], call.Inputs[1]
	cols, depth := w.Dims[0], a.Dims[len(a.Dims)-1]
	weights := make([]float32, cols*depth)
	for row := range cols {
		if err := decodeRow(weights[row*depth:][:depth], p.Format, w, row); err != nil {
			return err
		}
	}
	transposed := viewOver(abi.Float32, weights, []int{depth, cols})
	transposed.Strides = []int{1, depth}
	return matMulBy(transposed, call)
}

func quantizedGather(p abi.QuantizedGather, call *abi.Call) error {
	w, indices, out := call.Inputs[0], loadAll[int64](call.Inputs[1]), call.Outputs[0]
	if err := resolveIndices(indices, 0, w.Dims[0]); err != nil {
		return err
	}
	y := make([]float32, out.Len()/len(indices))
	for i, index := range indices {
		if err := decodeRow(y, p.Format, w, int(index)); err != nil {
			return err
		}
		store(out, i*len(y), convertEach[float64](y))
	}
	return nil
}

// decodeRow stores the floats that a row of w stands for.
func decodeRow(dst []float32, name string, w abi.View, row int) error {
	format := gguf.Formats[name]
	count, size := len(dst)/format.Elements, format.Elements
	if w.DType == abi.Uint8 {
		size = format.Bytes
	}
	if len(w.Dims) != 2 || len(dst)%format.Elements != 0 || w.Dims[1] != count*size {
		return fmt.Errorf("weights of %s%v are not rows of %d elements in whole blocks of %s", w.DType, w.Dims, len(dst), name)
	}
	var block gguf.Block
	for i := range count {
		if start := (row*count + i) * size; w.DType == abi.Uint8 {
			format.Split(convertEach[uint8](load[uint64](w, start, size)), &block)
		} else {
			format.Encode((*[gguf.Run]float32)(convertEach[float32](load[float64](w, start, size))), &block)
		}
		format.Decode(dst[i*format.Elements:], &block)
	}
	return nil
}
