package abi

func init() { define(Reduce{}, Softmax{}, Normalize{}) }

// Reduce folds the axes from First up to and including Last, which have size 1
// in the output. Func is Add, Mul, Min, Max or Mean. Folding nothing gives the
// function's identity, which for Mean of floats is NaN.
type Reduce struct {
	Func  Func `json:"func"`
	First int  `json:"first"`
	Last  int  `json:"last"`
}

// Softmax computes exp(x) / Σ exp(x) along the last axis.
type Softmax struct{}

// Normalize computes (x − mean) / √(variance + Epsilon) along the last axis. It
// may have an epilogue, which is where a layer norm's scale and bias go.
type Normalize struct {
	Epsilon float64 `json:"epsilon"`
	// RMS takes the mean to be zero.
	RMS bool `json:"rms,omitempty"`
}

func (Reduce) traits() Traits    { return 0 }
func (Softmax) traits() Traits   { return 0 }
func (Normalize) traits() Traits { return HasEpilogue }
