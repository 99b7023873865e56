package pipeline

import (
	"unsafe"

	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// This file counts pairs of texts in the memory limit. One text can be in many, so they may have
// far more tokens than a run's inputs.

// reserveTokens takes the memory of so many sequences, which have so many tokens beside the special ones.
func (p *Pipeline) reserveTokens(c *call, sequences, tokens int) {
	tokens += sequences * len(p.Tokenizer.WrapPair(nil, nil))
	c.Reserve(sequences*int(unsafe.Sizeof(sequence{})) + tokens*int(unsafe.Sizeof(tokenizer.Token{})))
}

// reservePairs is reserveTokens for pairs that use all the texts of a side equally often.
func (p *Pipeline) reservePairs(c *call, pairs int, sides ...[][]tokenizer.Token) {
	tokens := 0
	for _, side := range sides {
		for _, text := range side {
			tokens += min(len(text), p.MaxTokens) * (pairs / len(side))
		}
	}
	p.reserveTokens(c, pairs, tokens)
}
