package devicetest

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/blocks"
)

// blockWeights takes the dtype to be that of the weights, which are blocks if it is Uint8.
func blockWeights(dtype abi.DType, n int) (list []example) {
	const depth, cols = 256, 19
	// These rows lose nothing when a device rounds them.
	rows := some(abi.Float32, n, 2, depth)
	rows.values = func(r *rand.Rand) float64 { return float64(r.IntN(3)-1) / 256 }
	for _, name := range slices.Sorted(maps.Keys(blocks.Formats)) {
		w := some(dtype, cols, depth)
		if format := blocks.Formats[name]; dtype == abi.Uint8 {
			// Any of these bytes can be the upper half of a modest float16.
			w.dims[1] = depth / format.Elements * format.Bytes
			w.values = func(r *rand.Rand) float64 { return float64(r.IntN(0x28) | r.IntN(2)<<7) }
		}
		list = append(list,
			use(abi.QuantizedMatMul{Format: name}, some(abi.Float32, n, 2, cols), rows, w),
			use(abi.QuantizedGather{Format: name}, some(abi.Float32, n, 2, depth), w, indices(cols, n, 2)))
	}
	return list
}
