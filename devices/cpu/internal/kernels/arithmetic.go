package kernels

// The element-wise functions of masks, integers and float64s. Each gives the very bits
// that the reference does.

import (
	"math"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

func exactUnary(name abi.Func, dtype abi.DType) simd.Unary {
	switch {
	case dtype == abi.Bool && name == abi.Not:
		return unaryByRows(func(y, x strided[uint8], cols int) {
			for c := range cols {
				*y.at(c) = *x.at(c) ^ 1
			}
		})
	case dtype == abi.Int32:
		return integerUnary[int32](name)
	case dtype == abi.Int64:
		return integerUnary[int64](name)
	case dtype == abi.Float64:
		return doubleUnary(name)
	}
	return nil
}

func exactBinary(name abi.Func, dtype abi.DType) simd.Binary {
	switch dtype {
	case abi.Bool, abi.Uint8:
		return integerBinary[uint8](name)
	case abi.Int32:
		return integerBinary[int32](name)
	case abi.Int64:
		return integerBinary[int64](name)
	case abi.Float64:
		return doubleBinary(name)
	}
	return nil
}

//go:noinline
func integerUnary[T int32 | int64](name abi.Func) simd.Unary {
	return unaryByRows(map[abi.Func]func(y, x strided[T], cols int){
		abi.Neg: func(y, x strided[T], cols int) {
			for c := range cols {
				*y.at(c) = -*x.at(c)
			}
		},
		abi.Abs: func(y, x strided[T], cols int) {
			for c := range cols {
				*y.at(c) = max(*x.at(c), -*x.at(c))
			}
		},
	}[name])
}

func doubleUnary(name abi.Func) simd.Unary {
	if costly, ok := map[abi.Func]func(float64) float64{abi.Exp: math.Exp, abi.Log: math.Log, abi.Tanh: math.Tanh}[name]; ok {
		return each(costly)
	}
	return unaryByRows(map[abi.Func]func(y, x strided[float64], cols int){
		abi.Neg: func(y, x strided[float64], cols int) {
			for c := range cols {
				*y.at(c) = -*x.at(c)
			}
		},
		abi.Abs: func(y, x strided[float64], cols int) {
			for c := range cols {
				*y.at(c) = math.Abs(*x.at(c))
			}
		},
		abi.Sqrt: func(y, x strided[float64], cols int) {
			for c := range cols {
				*y.at(c) = math.Sqrt(*x.at(c))
			}
		},
		abi.Relu: func(y, x strided[float64], cols int) {
			for c := range cols {
				*y.at(c) = max(*x.at(c), 0)
			}
		},
	}[name])
}

// arithmetic has the functions that integers and floats share.
func arithmetic[T number](name abi.Func) simd.Binary {
	return byRows(map[abi.Func]func(y, a, b strided[T], cols int){
		abi.Add: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) + *b.at(c)
			}
		},
		abi.Sub: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) - *b.at(c)
			}
		},
		abi.Mul: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) * *b.at(c)
			}
		},
		abi.Div: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) / *b.at(c)
			}
		},
		abi.Min: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = min(*a.at(c), *b.at(c))
			}
		},
		abi.Max: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = max(*a.at(c), *b.at(c))
			}
		},
	}[name])
}

func integerBinary[T integer](name abi.Func) simd.Binary {
	if routine := arithmetic[T](name); routine != nil {
		return routine
	}
	return byRows(map[abi.Func]func(y, a, b strided[T], cols int){
		abi.And: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) & *b.at(c)
			}
		},
		abi.Or: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) | *b.at(c)
			}
		},
		abi.Xor: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) ^ *b.at(c)
			}
		},
		abi.Rem: func(y, a, b strided[T], cols int) {
			for c := range cols {
				*y.at(c) = *a.at(c) % *b.at(c)
			}
		},
		abi.Mod: func(y, a, b strided[T], cols int) {
			for c := range cols {
				divisor := *b.at(c)
				rest := *a.at(c) % divisor
				if rest != 0 && rest^divisor < 0 {
					rest += divisor
				}
				*y.at(c) = rest
			}
		},
	}[name])
}

func doubleBinary(name abi.Func) simd.Binary {
	if name != abi.Pow {
		return arithmetic[float64](name)
	}
	return byRows(func(y, a, b strided[float64], cols int) {
		for c := range cols {
			*y.at(c) = power(*a.at(c), *b.at(c))
		}
	})
}

// power is [math.Pow]. That finds a square or a cube by the same multiplications, but
// spends ten times as long on keeping them in range.
func power(x, exponent float64) float64 {
	if size := math.Abs(x); 0x1p-300 < size && size < 0x1p300 {
		switch exponent {
		case 2:
			return x * x
		case 3:
			return x * x * x
		}
	}
	return math.Pow(x, exponent)
}

// hasZero reports whether a view of integers holds a zero. It must not be empty.
func hasZero(v *abi.View) bool {
	switch width(v.DType) {
	case 1:
		return findZero[uint8](origin(v), v.Dims, v.Strides)
	case 4:
		return findZero[int32](origin(v), v.Dims, v.Strides)
	}
	return findZero[int64](origin(v), v.Dims, v.Strides)
}

func findZero[T integer](first unsafe.Pointer, dims, strides []int) bool {
	if len(dims) == 0 {
		return *(*T)(first) == 0
	}
	along, n := strided[T]{first, strides[0] * int(unsafe.Sizeof(T(0)))}, dims[0]
	if along.step == 0 {
		n = 1
	}
	for i := range n {
		if *along.at(i) == 0 || len(dims) > 1 && findZero[T](unsafe.Pointer(along.at(i)), dims[1:], strides[1:]) {
			return true
		}
	}
	return false
}
