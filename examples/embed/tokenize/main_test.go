//go:build !wasip1

package main

import (
	"slices"
	"strings"
	"testing"

	op "github.com/tenon-runtime/tenon/ops/sdk/go"
)

const tinyTokenizer = `{
	"truncation": {"max_length": 6}, "padding": {"strategy": {"Fixed": 6}, "pad_id": 0},
	"added_tokens": [{"id": 4, "content": "[MASK]"}],
	"normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true},
	"pre_tokenizer": {"type": "BertPreTokenizer"},
	"post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
	"model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 8, "vocab": {
		"[PAD]": 0, "[UNK]": 1, "[CLS]": 2, "[SEP]": 3, "[MASK]": 4, "cafe": 5, "##s": 6, "!": 7, "木": 8}}}`

func run(t *testing.T, trim bool, texts ...string) (ids, mask []int64) {
	c := op.NewCall(map[string][]byte{"tokenizer": []byte(tinyTokenizer)})
	op.Give(c, "text", texts, len(texts))
	op.Give(c, "trim", []bool{trim})
	if err := tokenize(c); err != nil {
		t.Fatal(err)
	}
	ids, _ = op.Result[int64](c, "input_ids")
	mask, _ = op.Result[int64](c, "attention_mask")
	return ids, mask
}

func TestPieces(t *testing.T) {
	for text, want := range map[string][]int64{
		"":                         {2, 3},
		"CAFÉS!":                   {2, 5, 6, 7, 3},
		"ca\x00\u200bfe\u00a0木木":   {2, 5, 8, 8, 3},
		"cafex 🙂":                  {2, 1, 1, 3},
		"cafesssss":                {2, 1, 3},
		"cafe[MASK]!":              {2, 5, 4, 7, 3},
		strings.Repeat("cafe ", 9): {2, 5, 5, 5, 5, 3},
	} {
		if got, _ := run(t, true, text); !slices.Equal(got, want) {
			t.Errorf("%q gives %v, want %v", text, got, want)
		}
	}
}

func TestPadding(t *testing.T) {
	ids, mask := run(t, false, "!", "")
	if !slices.Equal(ids, []int64{2, 7, 3, 0, 0, 0, 2, 3, 0, 0, 0, 0}) || !slices.Equal(mask, []int64{1, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 0}) {
		t.Errorf("got %v and %v", ids, mask)
	}
}
