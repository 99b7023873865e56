package kernels

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/internal/blocks"
)

// Supports returns nil if there are kernels for a node on a GPU of some capability, and otherwise the reason.
func Supports(node *abi.Node, capability int) error {
	if err := reference.Supports(node); err != nil {
		return err
	}
	for _, operand := range slices.Concat(node.Inputs, node.Outputs) {
		if operand.Rank > maxRank {
			return fmt.Errorf("it takes at most %d axes", maxRank)
		}
	}
	if err := supportsEpilogue(node); err != nil {
		return err
	}
	out := node.Outputs[0].DType
	switch p := node.Primitive.(type) {
	case abi.Unary:
		return supportsFunction(p.Func, out)
	case abi.Binary:
		return supportsFunction(p.Func, out)
	case abi.Compare:
		return among(node.Inputs[0].DType, numbers...)
	case abi.Cast:
		if from := node.Inputs[0].DType; out == abi.BFloat16 && from.IsInteger() && from.Bits() > 16 {
			return fmt.Errorf("it would round %s twice on the way to %s", from, out)
		}
		return cmp.Or(among(node.Inputs[0].DType, numbers...), among(out, numbers...))
	case abi.Copy, abi.Bitcast, abi.Select, abi.Gather, abi.GatherElements:
		if out.Bits() < 8 {
			return fmt.Errorf("it has no kernel for %s", out)
		}
		return nil
	case abi.Literal, abi.Iota, abi.StorePages:
		return nil
	case abi.Reduce:
		if p.Func == abi.Mean {
			return among(out, abi.Float32)
		}
		return among(out, abi.Float32, abi.Int64)
	case abi.Softmax, abi.Normalize, abi.MatMul, abi.Attention, abi.PackedAttention, abi.PagedAttention, abi.ReduceRows, abi.Rotate, abi.Bounds:
		return among(out, abi.Float32)
	case abi.MixedMatMul, abi.QuantizedMatMul, abi.QuantizedGather, abi.BlockMatMul:
		return cmp.Or(among(out, abi.Float32), supportsNarrow(node, capability))
	case abi.IntegerMatMul:
		return supportsIntegers(node.Inputs, capability)
	case abi.Quantize:
		return among(out, integers...)
	case abi.Dequantize:
		if len(node.Epilogue) > 0 {
			return errors.New("it dequantises with no epilogue")
		}
		return cmp.Or(among(out, abi.Float32), among(node.Inputs[0].DType, integers...), among(node.Inputs[2].DType, integers...))
	case abi.Conv, abi.Pool:
		if axes := node.Outputs[0].Rank - 2; axes < 1 || axes > 2 {
			return errors.New("its windows have one or two axes")
		}
		return among(out, abi.Float32)
	}
	return errors.New("it has no kernel for this primitive")
}

var errNoDotProduct = errors.New("its quantised products need compute capability 6.1")

func supportsIntegers(inputs []abi.Operand, capability int) error {
	a, b := inputs[0].DType, inputs[1].DType
	switch {
	case capability < QuantizedCapability:
		return errNoDotProduct
	case inputs[2].DType != a || inputs[3].DType != b:
		return errors.New("its zeros have the dtypes of their codes")
	}
	return cmp.Or(among(a, abi.Int8, abi.Uint8), among(b, abi.Int8, abi.Uint8))
}

// supportsNarrow reports whether a node's weights can be packed.
func supportsNarrow(node *abi.Node, capability int) error {
	first, count := narrowInputs(node)
	weights := node.Inputs[first:][:count]
	for _, w := range weights {
		if w.Fixed == nil || len(w.Fixed.Dims) != 2 || w.Fixed.Len() <= 0 || w.Fixed.Len() > maxElements {
			return errors.New("its narrow weights are a constant matrix, of at least 1 and fewer than 2^31 elements")
		}
	}
	if _, halves := node.Primitive.(abi.MixedMatMul); !halves && capability < QuantizedCapability {
		return errNoDotProduct
	}
	switch p := node.Primitive.(type) {
	case abi.QuantizedGather:
		return supportsBlocks(p.Format, weights[0])
	case abi.QuantizedMatMul:
		return supportsBlocks(p.Format, weights[0])
	case abi.BlockMatMul:
		depth, columns := weights[0].Fixed.Dims[0], weights[0].Fixed.Dims[1]
		if p.Block < 1 || p.Block < depth && p.Block%(runCodes/2) != 0 {
			return errors.New("its blocks are a multiple of 16, or a whole column")
		}
		if want := []int{(depth-1)/p.Block + 1, columns}; !slices.Equal(weights[1].Fixed.Dims, want) || !slices.Equal(weights[2].Fixed.Dims, want) {
			return fmt.Errorf("the scales and zeros must have the shape %v", want)
		}
		return among(weights[0].DType, abi.Int2, abi.Uint2, abi.Int4, abi.Uint4, abi.Int8, abi.Uint8)
	}
	return nil
}

func supportsBlocks(format string, w abi.Operand) error {
	if w.Fixed.Dims[1]%blockSize(blocks.Formats[format], w.DType) != 0 {
		return fmt.Errorf("weights of %s%v are not rows of whole blocks of %s", w.DType, w.Fixed.Dims, format)
	}
	return nil
}

func supportsEpilogue(node *abi.Node) error {
	if len(node.Epilogue) > maxSteps {
		return fmt.Errorf("its epilogues have at most %d steps", maxSteps)
	}
	for _, step := range node.Epilogue {
		if node.Outputs[0].DType != abi.Float32 {
			return errors.New("its epilogues are of float32")
		}
		if err := supportsFunction(step.Func, abi.Float32); err != nil {
			return err
		}
	}
	return nil
}

func supportsFunction(f abi.Func, dtype abi.DType) error {
	if dtype == abi.Float32 && slices.Contains(floatFunctions, f) || slices.Contains(integers, dtype) && slices.Contains(integerFunctions, f) {
		return nil
	}
	return fmt.Errorf("it has no %s of %s", f, dtype)
}

func among(dtype abi.DType, supported ...abi.DType) error {
	if !slices.Contains(supported, dtype) {
		return fmt.Errorf("it has no kernel for %s", dtype)
	}
	return nil
}
