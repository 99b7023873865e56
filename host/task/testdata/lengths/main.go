// Command lengths is an op that takes the place of the stage "pool". Each element of a row's
// vector is the count of its tokens.
package main

import op "github.com/tenon-runtime/tenon/ops/sdk/go"

func init() {
	op.Register(`
		input  hidden  float32[tokens, width]
		input  offsets int64[bounds]
		output vector  float32[?, width]`, func(c *op.Call) error {
		_, shape := op.Input[float32](c, "hidden")
		offsets, _ := op.Input[int64](c, "offsets")
		vector := op.Output[float32](c, "vector", len(offsets)-1, shape[1])
		for i := range vector {
			vector[i] = float32(offsets[i/shape[1]+1] - offsets[i/shape[1]])
		}
		return nil
	})
}

func main() {}
