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
	k, v := call.Inputs[1], call.Inputs[2]
	offsets, err := rowOffsets(call.Inputs[3], k.Dims[0])
	if err != nil {
		return err
	}
	a := newRowAttention(p, call, v.Dims[1])
	keys, values := loadAll[float64](k), loadAll[float64](v)
	for row, first := range offsets[:len(offsets)-1] {
		length := offsets[row+1] - first
		a.attend(first, length, length, keys[first*a.groups*a.depth:], values[first*a.groups*a.width:])
	}
	return nil
}

// rowAttention is the part of attention that does not depend on where the keys and values lie.
type rowAttention struct {
	abi.PackedAttention
	heads, groups, depth, width int
	queries, bias               []float64
	out                         abi.View
}

// newRowAttention takes a call whose first input is the queries, and whose last is any bias.
func newRowAttention(p abi.PackedAttention, call *abi.Call, groups int) rowAttention {
	q, out := call.Inputs[0], call.Outputs[0]
	a := rowAttention{p, q.Dims[1], groups, q.Dims[2], out.Dims[2], loadAll[float64](q), make([]float64, q.Dims[1]), out}
	if p.Biased {
		a.bias = loadAll[float64](call.Inputs[len(call.Inputs)-1])
	}
	return a
}

// attend computes count tokens, which stand at the last positions of a row of length keys.
func (a rowAttention) attend(firstToken, count, length int, keys, values []float64) {
	radius, y := len(a.bias)/a.heads/2, make([]float64, a.width)
	for token := firstToken; token < firstToken+count; token++ {
		i := token - firstToken + length - count
		first, end := visibleKeys(a.PackedAttention, i, length)
		weights := make([]float64, end-first)
		for head := range a.heads {
			query, group := a.queries[(token*a.heads+head)*a.depth:][:a.depth], head/(a.heads/a.groups)
			for j := first; j < end; j++ {
				distance := min(max(j-i, -radius), radius)
				weights[j-first] = a.Scale*dot(query, keys[(j*a.groups+group)*a.depth:]) + a.bias[head*(2*radius+1)+radius+distance]
			}
			softmaxRow(weights)
			clear(y)
			for j := first; j < end; j++ {
				addScaled(y, weights[j-first], values[(j*a.groups+group)*a.width:])
			}
			store(a.out, (token*a.heads+head)*a.width, y)
		}
	}
}

// visibleKeys returns the keys of a row that the query at position i sees.
func visibleKeys(p abi.PackedAttention, i, length int) (first, end int) {
	end = length
	if p.Window > 0 {
		first, end = i-min(p.Window, i), i+1+min(p.Window, length-1-i)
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
