// Command tokenize is an op that turns text into the inputs of a BERT-like model, as
// Hugging Face's tokenizers does with the same tokenizer.json.
package main

import op "github.com/tenon-runtime/tenon/ops/sdk/go"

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
var loaded *tokenizer

func tokenize(c *op.Call) (err error) {
	if loaded == nil {
		if loaded, err = parseTokenizer(c.File("tokenizer")); err != nil {
			return err
		}
	}
	texts, _ := op.Input[string](c, "text")
	rows, length := make([][]int64, len(texts)), 0
	if !op.Attribute[bool](c, "trim") {
		length = loaded.padTo
	}
	for i, text := range texts {
		rows[i] = loaded.encode(text)
		length = max(length, len(rows[i]))
	}
	ids := op.Output[int64](c, "input_ids", len(rows), length)
	mask := op.Output[int64](c, "attention_mask", len(rows), length)
	op.Output[int64](c, "token_type_ids", len(rows), length) // zeros
	for i, row := range rows {
		for j := range length {
			ids[i*length+j] = loaded.pad
			if j < len(row) {
				ids[i*length+j], mask[i*length+j] = row[j], 1
			}
		}
	}
	return nil
}

func main() {}
