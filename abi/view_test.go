package abi

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestCount(t *testing.T) {
	for want, dims := range map[int][]int{1: {}, 24: {2, 3, 4}, 0: {5, 0, 7}, MaxElements: {1 << 24, 1 << 24}} {
		if got, err := Count(dims); got != want || err != nil {
			t.Errorf("Count(%v) = %d, %v; want %d", dims, got, err, want)
		}
	}
	_, err := Count([]int{0, -1})
	wantError(t, err, "shape [0 -1] has a negative dimension")
	for _, dims := range [][]int{{MaxElements + 1}, {1 << 32, 1 << 32}, {0, 1 << 40, 1 << 40}} {
		_, err := Count(dims)
		wantError(t, err, "too large")
	}
}

func TestDense(t *testing.T) {
	if l := Dense(2, 3, 4); !slices.Equal(l.Strides, []int{12, 4, 1}) || l.Len() != 24 {
		t.Errorf("got %v", l)
	}
}

// places lists where each element lies, in row-major order.
func places(l Layout) []int {
	list := []int{l.Offset}
	for axis, d := range l.Dims {
		var longer []int
		for _, place := range list {
			for i := range d {
				longer = append(longer, place+i*l.Strides[axis])
			}
		}
		list = longer
	}
	return list
}

func TestWithinAndIsDenseAgreeWithEnumeration(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		l, n := Layout{Offset: random.IntN(12) - 1}, random.IntN(16)
		for range random.IntN(4) {
			l.Dims, l.Strides = append(l.Dims, random.IntN(4)), append(l.Strides, random.IntN(8)-3)
		}
		within, dense := true, true
		for i, place := range places(l) {
			within, dense = within && 0 <= place && place < n, dense && place == l.Offset+i
		}
		if l.Within(n) != within || l.IsDense() != dense {
			t.Fatalf("%v: Within(%d) must be %t, and IsDense %t", l, n, within, dense)
		}
	}
}

func TestWithinSurvivesOverflow(t *testing.T) {
	for _, l := range []Layout{
		{0, []int{5}, []int{1 << 62}},
		{0, []int{3}, []int{math.MinInt}},
		{0, []int{2, 2, 2}, []int{math.MaxInt, math.MaxInt, 2}},
		{0, []int{1 << 32, 1 << 32}, []int{0, 0}},
		{0, []int{-1}, []int{0}},
	} {
		if l.Within(100) {
			t.Errorf("%v is within 100 elements", l)
		}
	}
}

func TestElementsAndBytesShareMemory(t *testing.T) {
	words := []uint16{0x0201, 0x0403}
	data := Bytes(words)
	Elements[uint16](data)[1] = 0x0605
	if !slices.Equal(data, []byte{1, 2, 5, 6}) || words[1] != 0x0605 {
		t.Errorf("got the bytes %v and the words %x", data, words)
	}
	if len(Elements[uint16](data[:3])) != 1 || len(Elements[float64](nil)) != 0 || len(Bytes[int32](nil)) != 0 {
		t.Error("a slice reaches past its memory")
	}
}
