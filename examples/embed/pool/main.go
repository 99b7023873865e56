// Command pool is an op that averages the vectors of a text's tokens into one.
package main

import (
	"math"

	op "github.com/tenon-runtime/tenon/ops/sdk/go"
)

func init() {
	op.Register(`
		input  hidden         float32[batch, tokens, width]
		input  attention_mask int64[batch, tokens]
		output embedding      float32[batch, width]
		independent batch
		padding tokens attention_mask
		attribute normalize bool = false`, meanPool)
}

func meanPool(c *op.Call) error {
	hidden, shape := op.Input[float32](c, "hidden")
	mask, _ := op.Input[int64](c, "attention_mask")
	batch, tokens, width := shape[0], shape[1], shape[2]
	embedding := op.Output[float32](c, "embedding", batch, width)
	for row := range batch {
		sum, divisor := embedding[row*width:][:width], 0.0
		for token := row * tokens; token < (row+1)*tokens; token++ {
			if mask[token] != 0 {
				divisor++
				for i, x := range hidden[token*width:][:width] {
					sum[i] += x
				}
			}
		}
		if op.Attribute[bool](c, "normalize") {
			divisor = length(sum)
		}
		for i := range sum {
			sum[i] /= float32(max(divisor, 1e-12))
		}
	}
	return nil
}

func length(vector []float32) float64 {
	squares := 0.0
	for _, x := range vector {
		squares += float64(x) * float64(x)
	}
	return math.Sqrt(squares)
}

func main() {}
