package main

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// tokenizerFile is a tokenizer.json, with the keys that say how to make rows of one length.
type tokenizerFile struct {
	tokenizer *tokenizer.Tokenizer

	// Its max_length is a leftover of training, and often less than the model takes.
	Truncation struct {
		Direction string `json:"direction"`
	} `json:"truncation"`
	Padding struct {
		Strategy  any    `json:"strategy"` // "BatchLongest", or {"Fixed": length}
		Direction string `json:"direction"`
		Multiple  int    `json:"pad_to_multiple_of"`
		ID        int64  `json:"pad_id"`
		Type      int64  `json:"pad_type_id"`
	} `json:"padding"`
}

func parseFile(content []byte) (*tokenizerFile, error) {
	t, err := tokenizer.Parse(content)
	if err != nil {
		return nil, err
	}
	f := &tokenizerFile{tokenizer: t}
	if err := json.Unmarshal(content, f); err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	if f.Padding.Direction == "Left" {
		return nil, errors.New("tokenizer.json: padding on the left is not supported")
	}
	return f, nil
}

// padded returns the length that the file asks for, given that of the longest row.
func (f *tokenizerFile) padded(longest int) int {
	strategy, _ := f.Padding.Strategy.(map[string]any)
	fixed, _ := strategy["Fixed"].(float64)
	multiple := max(f.Padding.Multiple, 1)
	return (max(longest, int(fixed)) + multiple - 1) / multiple * multiple
}

// encode returns the tokens of a text, with the special ones. The limit counts those too.
func (f *tokenizerFile) encode(text string, limit int, truncate bool) ([]tokenizer.Token, error) {
	tokens := f.tokenizer.Tokenize(text)
	count := len(tokens) + len(f.tokenizer.Wrap(nil))
	switch excess := count - limit; {
	case excess <= 0:
	case !truncate || excess > len(tokens):
		return nil, fmt.Errorf("has %d tokens, and the limit is %d (max_tokens)", count, limit)
	case f.Truncation.Direction == "Left":
		tokens = tokens[excess:]
	default:
		tokens = tokens[:len(tokens)-excess]
	}
	return f.tokenizer.Wrap(tokens), nil
}
