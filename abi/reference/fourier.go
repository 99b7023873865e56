package reference

import (
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	define(dft, func(abi.DFT) signature {
		return signature{inputs: alike(1), output: shared, accepts: abi.DType.IsFloat}
	})
}

func dft(_ abi.DFT, call *abi.Call) error {
	x := call.Inputs[0]
	n := x.Dims[len(x.Dims)-2]
	parts, row := make([]float64, 2*n), make([]complex128, n)
	var transform func([]complex128)
	if bits.OnesCount(uint(n)) == 1 {
		transform = radix2(n)
	} else {
		transform = bluestein(n)
	}
	for start := 0; start < x.Len(); start += len(parts) {
		loadInto(parts, x, start)
		for i := range row {
			row[i] = complex(parts[2*i], parts[2*i+1])
		}
		transform(row)
		for i, z := range row {
			parts[2*i], parts[2*i+1] = real(z), imag(z)
		}
		store(call.Outputs[0], start, parts)
	}
	return nil
}

// turn returns exp(−2πi·k/n).
func turn(k, n int) complex128 { return cmplx.Rect(1, -2*math.Pi*float64(k)/float64(n)) }

// radix2 returns the transform, in place, of n elements, where n is a power of two.
func radix2(n int) func([]complex128) {
	roots := make([]complex128, n/2)
	for k := range roots {
		roots[k] = turn(k, n)
	}
	return func(x []complex128) {
		for i := range x {
			if j := int(bits.Reverse(uint(i)) >> (bits.LeadingZeros(uint(n)) + 1)); i < j {
				x[i], x[j] = x[j], x[i]
			}
		}
		for half, step := 1, n/2; half < n; half, step = 2*half, step/2 {
			for start := 0; start < n; start += 2 * half {
				even, odd := x[start:][:half], x[start+half:][:half]
				for k := range even {
					z := odd[k] * roots[k*step]
					even[k], odd[k] = even[k]+z, even[k]-z
				}
			}
		}
	}
}

// bluestein returns the transform, in place, of any n elements. Since 2jk is
// j² + k² − (k − j)², it is a convolution, which a longer power of two computes.
func bluestein(n int) func([]complex128) {
	size := 1 << bits.Len(uint(2*n-2))
	transform := radix2(size)
	chirp, filter, work := make([]complex128, n), make([]complex128, size), make([]complex128, size)
	for k := range chirp {
		chirp[k] = turn(k*k%(2*n), 2*n)
		filter[k] = cmplx.Conj(chirp[k]) / complex(float64(size), 0)
		filter[(size-k)%size] = filter[k]
	}
	transform(filter)
	return func(x []complex128) {
		clear(work[n:])
		for k, z := range x {
			work[k] = z * chirp[k]
		}
		transform(work)
		// The inverse transform is the forward one between two conjugations.
		for k, z := range work {
			work[k] = cmplx.Conj(z * filter[k])
		}
		transform(work)
		for k := range x {
			x[k] = cmplx.Conj(work[k]) * chirp[k]
		}
	}
}
