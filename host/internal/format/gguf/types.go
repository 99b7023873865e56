package gguf

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/blocks"
)

// Type says how a tensor's elements are stored.
type Type struct {
	// DType is Uint8 if there are blocks, and Blocks is then a key of [blocks.Formats].
	DType  abi.DType
	Blocks string
}

var typeNames = map[uint32]string{
	0: "F32", 1: "F16", 2: "Q4_0", 3: "Q4_1", 6: "Q5_0", 7: "Q5_1", 8: "Q8_0", 9: "Q8_1",
	10: "Q2_K", 11: "Q3_K", 12: "Q4_K", 13: "Q5_K", 14: "Q6_K", 15: "Q8_K",
	16: "IQ2_XXS", 17: "IQ2_XS", 18: "IQ3_XXS", 19: "IQ1_S", 20: "IQ4_NL", 21: "IQ3_S", 22: "IQ2_S", 23: "IQ4_XS",
	24: "I8", 25: "I16", 26: "I32", 27: "I64", 28: "F64", 29: "IQ1_M", 30: "BF16",
	34: "TQ1_0", 35: "TQ2_0", 39: "MXFP4", 40: "NVFP4", 41: "Q1_0",
}

var floats = map[string]abi.DType{"F32": abi.Float32, "F16": abi.Float16, "BF16": abi.BFloat16}

// typeOf refuses the types that a product cannot read as they are stored.
func typeOf(code uint32) (Type, error) {
	name := cmp.Or(typeNames[code], fmt.Sprint(code))
	if dtype, ok := floats[name]; ok {
		return Type{DType: dtype}, nil
	}
	key := "gguf:" + strings.ToLower(name)
	if format := blocks.Formats[key]; format != nil && format.Bits != 0 {
		return Type{abi.Uint8, key}, nil
	}
	return Type{}, fmt.Errorf("%w: the type %s; Tenon reads F32, F16, BF16, Q8_0, Q4_0, Q4_1, Q5_0, Q5_1 and Q2_K to Q6_K", errors.ErrUnsupported, name)
}

// block returns the fewest elements that can be stored, and their size.
func (t Type) block() (elements, bytes int) {
	if format := blocks.Formats[t.Blocks]; format != nil {
		return format.Elements, format.Bytes
	}
	return 1, t.DType.Size(1)
}
