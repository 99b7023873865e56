// Command watermark is a logit processor. At each step it favours half of the vocabulary, chosen by
// a key and the token before. Whoever has the key can count the favoured tokens of a text, and
// so tell that the model wrote it.
package main

import (
	"crypto/sha3"
	"fmt"
	"slices"

	op "github.com/tenon-runtime/tenon/ops/sdk/go"
)

func init() {
	op.Register(`
		input  logits  float32[vocabulary]
		input  prompt  int64[given]
		input  answer  int64[written]
		output changed float32[vocabulary]
		attribute key      string
		attribute strength float = 2`, mark)
}

func mark(c *op.Call) error {
	logits, _ := op.Input[float32](c, "logits")
	prompt, _ := op.Input[int64](c, "prompt")
	answer, _ := op.Input[int64](c, "answer")
	tokens := slices.Concat(prompt, answer)
	seed := fmt.Appendf(nil, "%s %d", op.Attribute[string](c, "key"), tokens[len(tokens)-1])
	favoured := sha3.SumSHAKE128(seed, (len(logits)+7)/8) // a bit for each token

	changed, strength := op.Output[float32](c, "changed", len(logits)), op.Attribute[float32](c, "strength")
	for token, x := range logits {
		changed[token] = x + strength*float32(favoured[token/8]>>(token%8)&1)
	}
	return nil
}

func main() {}
