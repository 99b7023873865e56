// Command tokenize is an op that turns text into the inputs of a BERT-like model, as
// Hugging Face's tokenizers does with the same tokenizer.json.
package main

import (
	"fmt"

	"github.com/tenon-runtime/tenon/host/tokenizer"
	op "github.com/tenon-runtime/tenon/ops/sdk/go"
)

func init() {
	op.Register(`
		input  text           string[batch]
		output input_ids      int64[batch, tokens]
		output attention_mask int64[batch, tokens]
		output token_type_ids int64[batch, tokens]
		independent batch
		padding tokens attention_mask
		# Pad only to the longest text, even if the file asks for a fixed length.
		attribute trim bool = false
		# The most tokens that the model takes, with the special ones. BERT has 512 positions.
		attribute max_tokens int = 512
		# Cut a longer text to that, where it would be refused.
		attribute truncate bool = false`, tokenize)
}

// loaded lasts as long as the sandbox, so the file is parsed once.
var loaded *tokenizerFile

func tokenize(c *op.Call) (err error) {
	if loaded == nil {
		if loaded, err = parseFile(c.File("tokenizer")); err != nil {
			return err
		}
	}
	texts, _ := op.Input[string](c, "text")
	rows, length := make([][]tokenizer.Token, len(texts)), 0
	limit, truncate := int(op.Attribute[int64](c, "max_tokens")), op.Attribute[bool](c, "truncate")
	for i, text := range texts {
		if rows[i], err = loaded.encode(text, limit, truncate); err != nil {
			return fmt.Errorf("row %d of these %d %w: shorten it, or set truncate", i, len(texts), err)
		}
		length = max(length, len(rows[i]))
	}
	if !op.Attribute[bool](c, "trim") {
		length = loaded.padded(length)
	}
	ids := op.Output[int64](c, "input_ids", len(rows), length)
	mask := op.Output[int64](c, "attention_mask", len(rows), length)
	types := op.Output[int64](c, "token_type_ids", len(rows), length)
	for i, row := range rows {
		for j := range length {
			at := i*length + j
			ids[at], types[at] = loaded.Padding.ID, loaded.Padding.Type
			if j < len(row) {
				ids[at], types[at], mask[at] = int64(row[j].ID), int64(row[j].Type), 1
			}
		}
	}
	return nil
}

func main() {}
