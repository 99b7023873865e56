package reference

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	define(packedAttention, func(p abi.PackedAttention) signature {
		inputs := slices.Concat(alike(3), []abi.DType{abi.Int64}, alike(int(truth(p.Biased))))
		return signature{inputs: inputs, output: shared, accepts: abi.DType.IsFloat}
	})
	define(reduceRows, func(p abi.ReduceRows) signature {
		return signature{
			inputs: []abi.DType{shared, abi.Int64}, output: shared, accepts: abi.DType.IsFloat,
			function: p.Func, choices: rowFolds,
		}
	})
}

var rowFolds = functions{abi.Add: reductions[abi.Add], abi.Mean: reductions[abi.Mean], abi.Max: reductions[abi.Max]}

// rowOffsets returns the offsets of packed rows, if they cover the tokens in order.
func rowOffsets(view abi.View, tokens int) ([]int, error) {
	offsets := make([]int, view.Len())
	for i, offset := range loadAll[int64](view) {
		offsets[i] = int(offset)
		if i > 0 && offsets[i] < offsets[i-1] {
			return nil, abi.DataError(fmt.Sprintf("row offsets must not fall, but offset %d is %d, after %d", i, offset, offsets[i-1]))
		}
	}
	if first, last := offsets[0], offsets[len(offsets)-1]; first != 0 || last != tokens {
		return nil, abi.DataError(fmt.Sprintf("row offsets must run from 0 to the %d tokens, not from %d to %d", tokens, first, last))
	}
	return offsets, nil
}

func packedAttention(p abi.PackedAttention, call *abi.Call) error {
	q, k, v := call.Inputs[0], call.Inputs[1], call.Inputs[2]
	heads, depth, groups, width := q.Dims[1], q.Dims[2], v.Dims[1], v.Dims[2]
	offsets, err := rowOffsets(call.Inputs[3], q.Dims[0])
	if err != nil {
		return err
	}
	bias := make([]float64, heads)
	if p.Biased {
		bias = loadAll[float64](call.Inputs[4])
	}
	radius := len(bias) / heads / 2
	qs, ks, vs := loadAll[float64](q), loadAll[float64](k), loadAll[float64](v)
	y := make([]float64, width)
	for row := range len(offsets) - 1 {
		for i := offsets[row]; i < offsets[row+1]; i++ {
			first, end := visibleKeys(p, i, offsets[row], offsets[row+1])
			weights := make([]float64, end-first)
			for head := range heads {
				query, group := qs[(i*heads+head)*depth:][:depth], head/(heads/groups)
				for j := first; j < end; j++ {
					distance := min(max(j-i, -radius), radius)
					weights[j-first] = p.Scale*dot(query, ks[(j*groups+group)*depth:]) + bias[head*(2*radius+1)+radius+distance]
				}
				softmaxRow(weights)
				clear(y)
				for j := first; j < end; j++ {
					addScaled(y, weights[j-first], vs[(j*groups+group)*width:])
				}
				store(call.Outputs[0], (i*heads+head)*width, y)
			}
		}
	}
	return nil
}

// visibleKeys narrows the tokens of a row to those that query i sees.
func visibleKeys(p abi.PackedAttention, i, first, end int) (int, int) {
	if p.Window > 0 {
		first, end = i-min(p.Window, i-first), i+1+min(p.Window, end-1-i)
	}
	if p.Causal {
		end = i + 1
	}
	return first, end
}

func reduceRows(p abi.ReduceRows, call *abi.Call) error {
	x := call.Inputs[0]
	offsets, err := rowOffsets(call.Inputs[1], x.Dims[0])
	if err != nil {
		return err
	}
	fold, _ := folder[float64](p.Func, x.DType)
	width := x.Dims[1]
	token := make([]float64, width)
	for row := range len(offsets) - 1 {
		first, end := offsets[row], offsets[row+1]
		y := make([]float64, width)
		if first < end {
			loadInto(y, x, first*width)
		}
		for i := first + 1; i < end; i++ {
			loadInto(token, x, i*width)
			for c, value := range token {
				y[c] = fold(y[c], value)
			}
		}
		if p.Func == abi.Mean {
			average(y, max(end-first, 1))
		}
		store(call.Outputs[0], row*width, y)
	}
	return nil
}
