package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
)

// tokenizerFile is the part of tokenizer.json that WordPiece tokenizers use.
type tokenizerFile struct {
	Truncation *struct {
		MaxLength int `json:"max_length"`
		Direction string
	}
	Padding struct {
		Strategy  any   // "BatchLongest", or {"Fixed": length}
		PadID     int64 `json:"pad_id"`
		Direction string
	}
	AddedTokens  []addedToken `json:"added_tokens"`
	Normalizer   normalizer
	PreTokenizer struct{ Type string } `json:"pre_tokenizer"`
	Model        struct {
		Unknown    string           `json:"unk_token"`
		Prefix     string           `json:"continuing_subword_prefix"`
		MaxRunes   int              `json:"max_input_chars_per_word"`
		Vocabulary map[string]int64 `json:"vocab"`
	}
}

// addedToken is one, such as [MASK], that is found in the text before anything else is done.
type addedToken struct {
	ID      int64
	Content string
}

func parseTokenizer(content []byte) (*tokenizer, error) {
	var f tokenizerFile
	if err := json.Unmarshal(content, &f); err != nil {
		return nil, fmt.Errorf("the tokenizer is no WordPiece tokenizer.json: %w", err)
	}
	if f.Normalizer.Type != "BertNormalizer" || f.PreTokenizer.Type != "BertPreTokenizer" {
		return nil, fmt.Errorf("expected a BertNormalizer and a BertPreTokenizer, got %q and %q", f.Normalizer.Type, f.PreTokenizer.Type)
	}
	if f.Padding.Direction == "Left" || f.Truncation != nil && f.Truncation.Direction == "Left" {
		return nil, errors.New("the tokenizer pads or truncates on the left, which is not supported")
	}
	t := &tokenizer{
		normalizer: f.Normalizer, vocabulary: f.Model.Vocabulary, prefix: f.Model.Prefix, maxRunes: f.Model.MaxRunes,
		added: slices.DeleteFunc(f.AddedTokens, func(a addedToken) bool { return a.Content == "" }),
		pad:   f.Padding.PadID, maxTokens: math.MaxInt,
	}
	slices.SortFunc(t.added, func(a, b addedToken) int { return cmp.Compare(len(b.Content), len(a.Content)) })
	if f.Truncation != nil {
		t.maxTokens = max(f.Truncation.MaxLength, 2)
	}
	if strategy, ok := f.Padding.Strategy.(map[string]any); ok {
		length, _ := strategy["Fixed"].(float64)
		t.padTo = int(length)
	}
	for token, id := range map[string]*int64{f.Model.Unknown: &t.unknown, "[CLS]": &t.first, "[SEP]": &t.last} {
		var known bool
		if *id, known = t.vocabulary[token]; !known {
			return nil, fmt.Errorf("the tokenizer's vocabulary lacks %q", token)
		}
	}
	return t, nil
}
