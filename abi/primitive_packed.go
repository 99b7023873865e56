package abi

// The primitives over packed rows: rows of different lengths that lie end to end along
// the first axis, of T tokens. Row r is the tokens from offsets[r] up to offsets[r+1].
// The Int64 offsets [n+1] start at 0, never fall and end at T; any others are a
// [DataError]. What a row gives depends on no other row, to the bit.

func init() { define(PackedAttention{}, ReduceRows{}) }

// PackedAttention is [Attention] within each of some packed rows.
//
// It takes q [T, H, D], k [T, G, D], v [T, G, E], the offsets and, if Biased, a bias
// [H, 2R+1], all with any strides, and gives [T, H, E]. In head h, the score of key j for
// query i is Scale·q·k + bias[h, clamp(j−i, −R, R) + R].
//
// A key or value that is not finite may spoil its whole row, even where it is hidden.
type PackedAttention struct {
	Scale float64 `json:"scale"`
	// Causal hides the keys with j > i.
	Causal bool `json:"causal,omitempty"`
	// Window, if positive, hides the keys with |j−i| > Window.
	Window int  `json:"window,omitempty"`
	Biased bool `json:"biased,omitempty"`
}

// ReduceRows takes floats x [T, D] and the offsets, and folds the tokens of each row,
// giving [n, D]. Func is Add, Mean or Max. An empty row gives zeros.
type ReduceRows struct {
	Func Func `json:"func"`
}

func (PackedAttention) traits() Traits { return Strided }
func (ReduceRows) traits() Traits      { return 0 }
