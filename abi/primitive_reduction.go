package abi

func init() { define(Reduce{}, Accumulate{}, ArgSort{}, Softmax{}, Normalize{}, DFT{}) }

// Reduce folds the axes from First up to and including Last, which have size 1
// in the output. Func is Add, Mul, Min, Max or Mean. Folding nothing gives the
// function's identity, which for Mean of floats is NaN.
type Reduce struct {
	Func  Func `json:"func"`
	First int  `json:"first"`
	Last  int  `json:"last"`
}

// Accumulate folds along an axis and keeps every partial result: the output at i is
// the fold of the elements up to and including i. Func is Add, Mul, Min or Max.
type Accumulate struct {
	Func Func `json:"func"`
	Axis int  `json:"axis"`
}

// ArgSort gives the Int64 indices that would sort each row, along the last axis. An
// output with shorter rows gets the first of them. Equal elements keep their order,
// and NaN is the greatest.
type ArgSort struct {
	Descending bool `json:"descending,omitempty"`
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

// DFT takes x […, N, 2], whose last axis is the real and the imaginary part, and
// gives its discrete Fourier transform: y[k] = Σ x[j]·exp(−2πi·jk/N).
type DFT struct{}

func (Reduce) traits() Traits     { return 0 }
func (Accumulate) traits() Traits { return 0 }
func (ArgSort) traits() Traits    { return 0 }
func (DFT) traits() Traits        { return 0 }
func (Softmax) traits() Traits    { return 0 }
func (Normalize) traits() Traits  { return HasEpilogue }
