package abi

func init() { define(MatMul{}, MixedMatMul{}, Attention{}) }

// MatMul multiplies a […, M, K] by b, which is [K, N] or has a's leading
// dimensions too, giving […, M, N]. Both have any strides. It may have an epilogue.
type MatMul struct{}

// MixedMatMul is [MatMul] of Float32 by weights b that are stored as Float16 or BFloat16.
// Widening them is exact, so the result is that of the Float32 product.
//
// It has a name of its own so that a device which accepts MatMul by its output's dtype cannot
// misread b. If a device refuses it, the host widens the weights once and offers MatMul.
type MixedMatMul struct {
	// Round says that b is Float32, and that each weight is first rounded to BFloat16.
	Round bool `json:"round,omitempty"`
}

// Attention computes softmax(Scale·q·kᵀ + mask)·v for each batch and head.
//
// It takes q [B, Sq, H, D], k [B, Sk, G, D], v [B, Sk, G, E] and, if Masked, a
// mask [B, H, Sq, Sk], all with any strides, and gives [B, Sq, H, E]. G divides
// H, and head h of q reads head h/(H/G) of k and v. With Sk = 0 it gives zeros.
type Attention struct {
	Scale  float64 `json:"scale"`
	Masked bool    `json:"masked,omitempty"`
	// ZeroNaN gives zero weights to a row of scores whose softmax is NaN, as that
	// of a row that is −∞ throughout.
	ZeroNaN bool `json:"zero_nan,omitempty"`
}

func (MatMul) traits() Traits      { return Strided | HasEpilogue }
func (MixedMatMul) traits() Traits { return Strided | HasEpilogue }
func (Attention) traits() Traits   { return Strided }
