package abi

// The primitives of quantised tensors. A code q stands for (q − zero)·scale.

func init() {
	define(Bounds{}, Quantize{}, Dequantize{}, IntegerMatMul{}, IntegerConv{}, BlockMatMul{}, QuantizedMatMul{}, QuantizedGather{})
}

// Bounds stores two elements: the least and the greatest among zero and the floats x.
// It passes over NaN.
type Bounds struct{}

// Quantize takes (x, scale, zero), all of the output's dimensions and any strides,
// and computes round(x / scale) + zero. x, scale and their quotient are Float32, and
// halves go to the even neighbour. zero and the output are integers of at most 16
// bits. The sum is clamped to their range, and NaN becomes the least of it.
type Quantize struct{}

// Dequantize takes (codes, scale, zero), with any strides, and computes
// (codes − zero)·scale in the dtype of scale. codes and zero may have any dtypes. It
// may have an epilogue.
type Dequantize struct {
	// If Block is 0, the inputs all have the output's dimensions. Otherwise scale and
	// zero have one element for every Block along Axis. The last block may be short.
	Block int `json:"block,omitempty"`
	Axis  int `json:"axis,omitempty"`
}

// IntegerMatMul takes (a, b, aZero, bZero), integers of any strides, and computes the
// [MatMul] of a − aZero and b − bZero. aZero has a's dimensions and bZero has b's, but
// with 1 in place of K.
//
// The sums never saturate: they are exact modulo 2³². The output is Int32, or is
// Float32 and has those integers converted. It may have an epilogue, which is where
// scales go.
type IntegerMatMul struct{}

// IntegerConv takes (image, weights, imageZero, weightZero), and computes the [Conv]
// of image − imageZero and weights − weightZero as [IntegerMatMul] does. imageZero is
// a scalar, and weightZero is [M].
type IntegerConv Conv

// BlockMatMul takes (a, codes, scale, zero), with any strides, and computes the
// [MatMul] of the floats a […, M, K] and the [Dequantize] of codes [K, N] in blocks
// along K. Each weight is read in its narrow form. It may have an epilogue.
type BlockMatMul struct {
	Block int `json:"block"`
}

// QuantizedGather takes (w, indices), with any strides, and picks rows of the Float32 matrix
// [N, K] that w stands for, as [Gather] does along axis 0.
//
// Either w is Uint8 [N, bytes], and each of its rows is whole blocks of Format. Or it is Float32,
// Float16 or BFloat16 [N, K], and is first rounded to Format just as the reference kernel does.
type QuantizedGather struct {
	// Format is named as by ONNX's DequantizePacked: "gguf:" and then q4_0, q4_1, q5_0, q5_1,
	// q8_0, or q2_k to q6_k. Floats are rounded only to q4_0 and q8_0.
	Format string `json:"format"`
}

// QuantizedMatMul takes (a, w), with any strides, and computes the [MatMul] of the Float32
// a […, M, K] and the transpose of the matrix that w stands for in [QuantizedGather]. It may have
// an epilogue.
//
// A device may first round each run of 32 elements in a row of a to 8 bits, which moves none by
// more than 1/126 of the run's greatest magnitude. Infinity may then act as NaN does. A row's result
// must not depend on the other rows.
type QuantizedMatMul QuantizedGather

func (QuantizedGather) traits() Traits { return Strided }
func (QuantizedMatMul) traits() Traits { return Strided | HasEpilogue }
func (Bounds) traits() Traits          { return 0 }
func (Quantize) traits() Traits        { return Strided | InPlace }
func (IntegerMatMul) traits() Traits   { return Strided | HasEpilogue }
func (IntegerConv) traits() Traits     { return HasEpilogue }
func (BlockMatMul) traits() Traits     { return Strided | HasEpilogue }

func (p Dequantize) traits() Traits {
	if p.Block > 0 {
		return Strided | HasEpilogue
	}
	return Strided | HasEpilogue | InPlace
}
