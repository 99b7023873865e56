package abi

func init() { define(Rotate{}) }

// Rotate is a rotary embedding. It takes floats x [T, H, D], and cosines and sines [T, P], all
// with any strides. In each head it turns P pairs (a, b) into (a·cos − b·sin, b·cos + a·sin),
// and copies the features from 2P on. Pair i is the features i and P+i.
type Rotate struct {
	// Interleaved makes pair i the features 2i and 2i+1.
	Interleaved bool `json:"interleaved,omitempty"`
}

func (Rotate) traits() Traits { return Strided }
