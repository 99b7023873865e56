package wire

import (
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestPad(t *testing.T) {
	three := letters("\x01\x02\x03", 3)
	for _, c := range []struct {
		offsets    [][]int64
		values     *tensor.Tensor
		shape      []int
		rows, mask string
	}{
		{[][]int64{{0, 2, 2, 3}}, three, nil, "uint8[3, 2] [1 2 0 0 3 0]", "bool[3, 2] [1 1 0 0 1 0]"},
		{[][]int64{{0, 1, 3}}, three, []int{-1, 3}, "uint8[2, 3] [1 0 0 2 3 0]", "bool[2, 3] [1 0 0 1 1 0]"},
		{[][]int64{{0, 1, 3}, {0, 2, 2, 3}}, three, nil, "uint8[2, 2, 2] [1 2 0 0 0 0 3 0]", "bool[2, 2, 2] [1 1 0 0 0 0 1 0]"},
		{[][]int64{{0, 0, 1}}, letters("\x01\x02", 1, 2), nil, "uint8[2, 1, 2] [0 0 1 2]", "bool[2, 1] [0 1]"},
		{[][]int64{{0, 0, 0}}, letters("", 0), nil, "uint8[2, 0] []", "bool[2, 0] []"},
		{[][]int64{{0}}, letters("", 0), []int{0, 4}, "uint8[0, 4] []", "bool[0, 4] []"},
		{[][]int64{{0, 1, 3}}, must(tensor.From([]string{"a", "b", "c"}, 3)), nil, `string[2, 2] ["a" "" "b" "c"]`, "bool[2, 2] [1 0 1 1]"},
	} {
		rows, mask, err := Pad(Ragged{Offsets: c.offsets, Values: c.values}, c.shape...)
		if err != nil {
			t.Errorf("%v: %v", c.offsets, err)
		} else if show(t, rows) != c.rows || show(t, mask) != c.mask {
			t.Errorf("%v gave %s and %s, want %s and %s", c.offsets, show(t, rows), show(t, mask), c.rows, c.mask)
		}
	}
}

func TestPadRefuses(t *testing.T) {
	r := Ragged{Offsets: [][]int64{{0, 2, 3}}, Values: letters("abc", 3)}
	for want, shape := range map[string][]int{
		"shape [2 2] cannot be padded to [2 1]":    {2, 1},
		"shape [2 2] cannot be padded to [3 2]":    {3, 2},
		"shape [2 2] cannot be padded to [2 2 -1]": {2, 2, -1},
		"more than 16": {2, 1 << 40},
		"too large":    {2, 1 << 60},
	} {
		_, _, err := Pad(r, shape...)
		wantError(t, err, want)
	}
	_, _, err := Pad(Ragged{Offsets: r.Offsets, Values: must(tensor.Zeros(abi.Int4, 3))})
	wantError(t, err, "does not end on a byte")
}
