// Command tokenize is an op that turns text into the inputs of a BERT-like model, as
// Hugging Face's tokenizers does with the same tokenizer.json.
package main

import (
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
		attribute trim bool = false`, tokenize)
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
	for i, text := range texts {
		rows[i] = loaded.encode(text)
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
