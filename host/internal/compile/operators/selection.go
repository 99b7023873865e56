package operators

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// The operators whose shapes depend on data. The host finds indices, and the device
// moves the elements.

func init() {
	define("NonZero", nonZero)
	define("Compress", compress, "axis")
	define("Unique", unique, "axis", "sorted")
}

func nonZero(n *node) *ir.Tensor {
	x := n.In(0)
	if x.Rank() == 0 {
		x = x.Reshape(dim.One)
	}
	if x.DType == abi.String {
		x = x.Equal(n.Constant(ir.NewStrings([]string{""}))).Unary(abi.Not)
	}
	return trueIndices(n, x.Cast(abi.Bool))
}

// trueIndices returns a row for each axis of mask, and a column for each true element.
func trueIndices(n *node, mask *ir.Tensor) *ir.Tensor {
	indices := onHost(n, mask, func(rt lower.Runtime, mask *value.Tensor) *value.Tensor {
		count := mask.Len() - bytes.Count(mask.Bytes(), []byte{0})
		result := rt.New(abi.Int64, len(mask.Dims), count)
		rows, column := abi.Elements[int64](result.Bytes()), 0
		for position, truth := range mask.Bytes() {
			if truth == 0 {
				continue
			}
			for axis, size := range slices.Backward(mask.Dims) {
				rows[axis*count+column], position = int64(position%size), position/size
			}
			column++
		}
		return result
	})
	return indices.Reshape(dim.Const(mask.Rank()), indices.Dim(1))
}

// axisOrFlat returns a node's first input and its axis, which if it is not given is
// the only one of that input flattened.
func axisOrFlat(n *node) (*ir.Tensor, int) {
	x := n.In(0)
	if !n.Has("axis") {
		return x.Reshape(x.Len()), 0
	}
	return x, x.Axis(n.Int("axis", 0))
}

func compress(n *node) *ir.Tensor {
	x, axis := axisOrFlat(n)
	mask := n.In(1)
	if mask.DType != abi.Bool || mask.Rank() != 1 {
		ir.Fail("expected a condition of bool and rank 1, got %v", mask)
	}
	mask = mask.Range(0, dim.Zero, mask.Dim(0).Min(x.Dim(axis)))
	return x.Gather(axis, trueIndices(n, mask).Squeeze(0))
}

func unique(n *node) []*ir.Tensor {
	x, axis := axisOrFlat(n)
	rows, sorted := mergeFrom(x.MoveAxis(axis, 0), 1), n.Flag("sorted", true)
	results := value.Leaves[*ir.Tensor](nil, n.Host(func(rt lower.Runtime, args []value.Value) []value.Value {
		rows := hostTensor(args[0])
		inverse := rt.New(abi.Int64, rows.Dims[0])
		firsts, counts := groupEqual(abi.Elements[int64](inverse.Bytes()), rowOrder(rows), sorted)
		return []value.Value{hostInts(rt, firsts, len(firsts)), inverse, hostInts(rt, counts, len(counts))}
	}, rows.Cast(widest(x.DType)))...)
	return append([]*ir.Tensor{x.Gather(axis, results[0])}, results...)
}

// rowOrder compares two rows of a matrix, as words in a dictionary.
func rowOrder(t *value.Tensor) func(i, j int) int {
	switch width := t.Dims[1]; t.DType {
	case abi.String:
		return orderOf(t.Strings, width, strings.Compare)
	case abi.Float64: // NaN is greatest, as it is for numpy
		return orderOf(abi.Elements[float64](t.Bytes()), width, func(a, b float64) int { return cmp.Compare(-b, -a) })
	case abi.Uint64:
		return orderOf(abi.Elements[uint64](t.Bytes()), width, cmp.Compare)
	default:
		return orderOf(abi.Elements[int64](t.Bytes()), width, cmp.Compare)
	}
}

func orderOf[T any](elements []T, width int, compare func(a, b T) int) func(i, j int) int {
	return func(i, j int) int {
		return slices.CompareFunc(elements[i*width:][:width], elements[j*width:][:width], compare)
	}
}

// groupEqual notes in inverse each item's group of equal ones, and returns each group's
// first item and size. Groups are in the order of their items, or of their appearance.
func groupEqual(inverse []int64, compare func(i, j int) int, sorted bool) (firsts, sizes []int) {
	count := len(inverse)
	order := ir.Axes(count)
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(compare(i, j), i-j) })
	var groups [][]int
	for start, end := 0, 1; start < count; end++ {
		if end == count || compare(order[start], order[end]) != 0 {
			groups, start = append(groups, order[start:end]), end
		}
	}
	if !sorted {
		slices.SortFunc(groups, func(a, b []int) int { return a[0] - b[0] })
	}
	for index, group := range groups {
		firsts, sizes = append(firsts, group[0]), append(sizes, len(group))
		for _, item := range group {
			inverse[item] = int64(index)
		}
	}
	return firsts, sizes
}
