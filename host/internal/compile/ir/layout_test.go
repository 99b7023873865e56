package ir_test

import (
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func TestLayouts(t *testing.T) {
	two := dim.Const(2)
	flatten := func(x *ir.Tensor) *ir.Tensor { return x.Reshape(x.Len()) }
	// Each view is built for [2, 3, 4], and then read for [5, 7, 6].
	for name, c := range map[string]struct {
		view         func(x *ir.Tensor) *ir.Tensor
		offset       int
		strides      []int // nil if a copy is needed
		dense, whole bool
	}{
		"the base":  {func(x *ir.Tensor) *ir.Tensor { return x }, 0, []int{42, 6, 1}, true, true},
		"flattened": {flatten, 0, []int{1}, true, true},
		"swapped":   {func(x *ir.Tensor) *ir.Tensor { return x.Transpose(2, 0, 1) }, 0, []int{1, 42, 6}, false, false},
		"last rows": {func(x *ir.Tensor) *ir.Tensor { return x.Range(0, dim.One, x.Dim(0)) }, 42, []int{42, 6, 1}, true, false},
		"reversed":  {func(x *ir.Tensor) *ir.Tensor { return x.Slice(1, x.Dim(1).Plus(-1), x.Dim(1), -1) }, 36, []int{42, -6, 1}, false, false},
		"repeated": {func(x *ir.Tensor) *ir.Tensor {
			return x.Unsqueeze(1).Expand(x.Dim(0), two, x.Dim(1), x.Dim(2))
		}, 0, []int{42, 0, 6, 1}, false, false},
		"axes that stayed together, merged": {func(x *ir.Tensor) *ir.Tensor {
			return x.Transpose(2, 0, 1).Reshape(x.Dim(2), x.Dim(0).Mul(x.Dim(1)))
		}, 0, []int{1, 6}, false, false},
		"split into heads under a guard": {func(x *ir.Tensor) *ir.Tensor {
			return x.Transpose(1, 0, 2).Reshape(x.Dim(1), x.Dim(0), two, x.Dim(2).Div(two))
		}, 0, []int{6, 42, 3, 1}, false, false},
		"swapped and flattened": {view: func(x *ir.Tensor) *ir.Tensor { return flatten(x.Transpose(0, 2, 1)) }},
	} {
		t.Run(name, func(t *testing.T) {
			v := c.view(free(2, 3, 4))
			l, ok := v.Layout()
			if ok != (c.strides != nil) {
				t.Fatalf("it has a layout: %t", ok)
			} else if !ok {
				return
			}
			values := at(t, v, 5, 7, 6)
			if offset, strides := values.Of(l.Offset), values.All(l.Strides); offset != c.offset || !slices.Equal(strides, c.strides) {
				t.Errorf("got offset %d and strides %v, want %d and %v", offset, strides, c.offset, c.strides)
			}
			if l.IsDense() != c.dense || l.IsWhole() != c.whole {
				t.Errorf("dense: %t, whole: %t", l.IsDense(), l.IsWhole())
			}
		})
	}
}

func TestEachRunChoosesWhatIsBroadcast(t *testing.T) {
	x := free(3, 3)
	column := x.Slice(1, dim.Zero, dim.One, 1).Squeeze(1)
	row := x.Slice(0, dim.Zero, dim.One, 1).Squeeze(0)
	l, _ := column.Add(row).Inputs[1].Layout()
	for width, want := range map[int]int{4: 1, 1: 0} {
		if got := at(t, x, 4, width).Of(l.Strides[0]); got != want {
			t.Errorf("a row of %d has the stride %d, want %d", width, got, want)
		}
	}
}

func TestViewsCancel(t *testing.T) {
	x := free(2, 3, 4)
	if x.Transpose(1, 2, 0).Transpose(2, 0, 1) != x || x.Unsqueeze(1).Squeeze(1) != x || x.Range(1, dim.Zero, x.Dim(1)) != x {
		t.Error("a view that changes nothing was kept")
	}
}
