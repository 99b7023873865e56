package reference

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	define(byFamily(matMul[float64], matMul[int64], matMul[uint64]), func(abi.MatMul) signature {
		return signature{inputs: alike(2), output: shared, accepts: isNumeric}
	})
	define(attention, func(p abi.Attention) signature {
		return signature{inputs: alike(3 + int(truth(p.Masked))), output: shared, accepts: abi.DType.IsFloat}
	})
}

func matMul[T number](_ abi.MatMul, call *abi.Call) error {
	a, b := call.Inputs[0], call.Inputs[1]
	rowAxis := len(b.Dims) - 2
	matrices, k, n := split(b.Dims, rowAxis, rowAxis)
	m := call.Outputs[0].Len() / n / matrices // the rows of a that meet one matrix of b
	x, matrix, y := make([]T, k), make([]T, k*n), make([]T, n)
	for batch := range matrices {
		loadInto(matrix, b, batch*k*n)
		for row := batch * m; row < (batch+1)*m; row++ {
			loadInto(x, a, row*k)
			clear(y)
			for i, weight := range x {
				addScaled(y, weight, matrix[i*n:])
			}
			if err := finish(call, row*n, y); err != nil {
				return err
			}
		}
	}
	return nil
}

func attention(p abi.Attention, call *abi.Call) error {
	q, k, v := call.Inputs[0], call.Inputs[1], call.Inputs[2]
	batches, queries, heads, depth := q.Dims[0], q.Dims[1], q.Dims[2], q.Dims[3]
	keys, groups, width := v.Dims[1], v.Dims[2], v.Dims[3]
	qs, ks, vs := loadAll[float64](q), loadAll[float64](k), loadAll[float64](v)
	weights, y := make([]float64, keys), make([]float64, width)
	for row := range batches * queries * heads {
		batch, query, head := row/heads/queries, row/heads%queries, row%heads
		rowOfKey := func(key int) int { return (batch*keys+key)*groups + head/(heads/groups) }

		clear(weights)
		if p.Masked {
			loadInto(weights, call.Inputs[3], ((batch*heads+head)*queries+query)*keys)
		}
		for key := range weights {
			weights[key] += p.Scale * dot(qs[row*depth:][:depth], ks[rowOfKey(key)*depth:])
		}
		softmaxRow(weights)
		if p.ZeroNaN && slices.ContainsFunc(weights, math.IsNaN) {
			clear(weights)
		}

		clear(y)
		for key, weight := range weights {
			addScaled(y, weight, vs[rowOfKey(key)*width:])
		}
		store(call.Outputs[0], row*width, y)
	}
	return nil
}

// dot multiplies a by as many elements of b, and adds the products.
func dot[T number](a, b []T) (total T) {
	for i, v := range b[:len(a)] {
		total += a[i] * v
	}
	return total
}

// addScaled adds scale·x to y.
func addScaled[T number](y []T, scale T, x []T) {
	for i, v := range x[:len(y)] {
		y[i] += scale * v
	}
}
