package tensor

import "github.com/tenon-runtime/tenon/abi"

// DType is the type of a tensor's elements. Package abi has the rarer ones, such
// as the 8-bit floats.
type DType = abi.DType

// The common element types.
const (
	Bool     = abi.Bool
	String   = abi.String
	Float64  = abi.Float64
	Float32  = abi.Float32
	Float16  = abi.Float16
	BFloat16 = abi.BFloat16
	Int64    = abi.Int64
	Int32    = abi.Int32
	Int16    = abi.Int16
	Int8     = abi.Int8
	Uint64   = abi.Uint64
	Uint32   = abi.Uint32
	Uint16   = abi.Uint16
	Uint8    = abi.Uint8
)

// Fixed is a Go type that is stored as it is. For a dtype that Go lacks, use
// [Tensor.Convert] or the tensor's bytes.
type Fixed interface {
	bool | float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Element is a Go type that tensors are made from and read into.
type Element interface{ Fixed | string }

func dtypeOf[T Element]() DType {
	switch any(*new(T)).(type) {
	case bool:
		return Bool
	case float32:
		return Float32
	case float64:
		return Float64
	case int8:
		return Int8
	case int16:
		return Int16
	case int32:
		return Int32
	case int64:
		return Int64
	case uint8:
		return Uint8
	case uint16:
		return Uint16
	case uint32:
		return Uint32
	case uint64:
		return Uint64
	}
	return String
}
