package abi

import "fmt"

// DType is the type of a tensor's elements. The numbers are those of ONNX.
//
// Elements are little-endian. A Bool is one byte, 0 or 1. Types narrower than a
// byte are packed, the first element in the lowest bits.
type DType uint8

// The element types.
const (
	Float32        DType = 1
	Uint8          DType = 2
	Int8           DType = 3
	Uint16         DType = 4
	Int16          DType = 5
	Int32          DType = 6
	Int64          DType = 7
	String         DType = 8
	Bool           DType = 9
	Float16        DType = 10
	Float64        DType = 11
	Uint32         DType = 12
	Uint64         DType = 13
	BFloat16       DType = 16
	Float8E4M3FN   DType = 17
	Float8E4M3FNUZ DType = 18
	Float8E5M2     DType = 19
	Float8E5M2FNUZ DType = 20
	Uint4          DType = 21
	Int4           DType = 22
	Float4E2M1     DType = 23
	Float8E8M0     DType = 24
	Uint2          DType = 25
	Int2           DType = 26
)

type family uint8

const (
	floating family = iota + 1
	signed
	unsigned
)

var dtypes = [256]struct {
	name   string
	bits   uint8
	family family
}{
	Bool:           {"bool", 8, 0},
	String:         {"string", 0, 0},
	Float64:        {"float64", 64, floating},
	Float32:        {"float32", 32, floating},
	Float16:        {"float16", 16, floating},
	BFloat16:       {"bfloat16", 16, floating},
	Float8E4M3FN:   {"float8e4m3fn", 8, floating},
	Float8E4M3FNUZ: {"float8e4m3fnuz", 8, floating},
	Float8E5M2:     {"float8e5m2", 8, floating},
	Float8E5M2FNUZ: {"float8e5m2fnuz", 8, floating},
	Float8E8M0:     {"float8e8m0", 8, floating},
	Float4E2M1:     {"float4e2m1", 4, floating},
	Int64:          {"int64", 64, signed},
	Int32:          {"int32", 32, signed},
	Int16:          {"int16", 16, signed},
	Int8:           {"int8", 8, signed},
	Int4:           {"int4", 4, signed},
	Int2:           {"int2", 2, signed},
	Uint64:         {"uint64", 64, unsigned},
	Uint32:         {"uint32", 32, unsigned},
	Uint16:         {"uint16", 16, unsigned},
	Uint8:          {"uint8", 8, unsigned},
	Uint4:          {"uint4", 4, unsigned},
	Uint2:          {"uint2", 2, unsigned},
}

// Valid reports whether d is one of the element types.
func (d DType) Valid() bool { return dtypes[d].name != "" }

func (d DType) String() string {
	if !d.Valid() {
		return fmt.Sprintf("dtype(%d)", uint8(d))
	}
	return dtypes[d].name
}

// Bits is the width of one element. It is 0 for String, which has none.
func (d DType) Bits() int { return int(dtypes[d].bits) }

// Size is the number of bytes that n elements take.
func (d DType) Size(n int) int { return (n*d.Bits() + 7) / 8 }

// IsFloat reports whether d is a floating-point type.
func (d DType) IsFloat() bool { return dtypes[d].family == floating }

// IsSigned reports whether d is a signed integer type.
func (d DType) IsSigned() bool { return dtypes[d].family == signed }

// IsInteger reports whether d is an integer type, signed or not.
func (d DType) IsInteger() bool { return d.IsSigned() || dtypes[d].family == unsigned }
