package abi

func init() { define(Recurrent{}) }

// Recurrent steps a recurrent layer of H units through T steps of B sequences, in D directions,
// of which there are one or two.
//
// It takes floats x [T, B, D, G·H], which is what the layer's input and biases add to each of
// the cell's G gates, weights [D, G·H, H], and the first states [S, B, D, H]. Then come a
// bias [D, H] for [LateGRU], and Int64 lengths [B] if Masked. It gives [T+S, B, D, H]: the
// hidden state h at each step, and then the last states.
//
// Below, a gate's name stands for its part of x + h·weightsᵀ, σ for the sigmoid and f for Func.
type Recurrent struct {
	Cell Cell `json:"cell"`
	// Func is a function of one argument.
	Func Func `json:"func"`
	// Reverse has the first direction go from the last step to the first. A second always does.
	Reverse bool `json:"reverse,omitempty"`
	// Masked has a sequence keep its states, and give zeros, at the steps from its length on.
	// A length that is negative or above T is a [DataError].
	Masked bool `json:"masked,omitempty"`
}

// Cell is the arithmetic of one step of [Recurrent].
type Cell string

const (
	// RNN has one gate a: h becomes f(a).
	RNN Cell = "rnn"
	// GRU has the gates z, r and n, and n's weights meet σ(r)·h in place of h. Then h becomes
	// σ(z)·h + (1 − σ(z))·f(n).
	GRU Cell = "gru"
	// LateGRU is GRU with n = x + σ(r)·(h·weightsᵀ + bias).
	LateGRU Cell = "late_gru"
	// LSTM has the gates i, o, k and g, and a second state c, which becomes σ(k)·c + σ(i)·f(g).
	// Then h becomes σ(o)·f(c).
	LSTM Cell = "lstm"
)

// Sizes returns how many gates and states the cell has, or zeros if there is no such cell.
func (c Cell) Sizes() (gates, states int) {
	switch c {
	case RNN:
		return 1, 1
	case GRU, LateGRU:
		return 3, 1
	case LSTM:
		return 4, 2
	}
	return 0, 0
}

func (Recurrent) traits() Traits { return 0 }
