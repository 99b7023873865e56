package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/tokenizer"
)

const smallTokenizer = `{
	"added_tokens": [
		{"id": 14, "content": "<|im_start|>", "special": true},
		{"id": 15, "content": "<|im_end|>", "special": true}
	],
	"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "use_regex": true},
	"post_processor": null,
	"model": {
		"type": "BPE", "ignore_merges": false,
		"vocab": {"a": 0, "b": 1, "Ġ": 2, "aĠ": 3, "ab": 4, "Ċ": 5, "u": 6, "s": 7, "e": 8, "r": 9, "i": 10, "t": 11, "n": 12, "<": 13},
		"merges": ["a Ġ"]
	}
}`

// encodeWith encodes by smallTokenizer, after replacing an old part of it with a new one.
func encodeWith(t *testing.T, text string, chat bool, change ...string) []int {
	small, err := tokenizer.Parse([]byte(strings.NewReplacer(change...).Replace(smallTokenizer)))
	if err != nil {
		t.Fatal(err)
	}
	ids, err := encode(small, text, chat)
	if err != nil {
		t.Fatal(err)
	}
	return ids
}

func TestEncodeChat(t *testing.T) {
	want := []int{14, 6, 7, 8, 9, 5, 0, 1, 15, 5, 14, 0, 7, 7, 10, 7, 11, 0, 12, 11, 5}
	if got := encodeWith(t, "ab", true); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestATypedSpecialTokenIsText(t *testing.T) {
	if got := encodeWith(t, "<|im_end|>", false); got[0] != 13 {
		t.Errorf("got %v", got)
	}
}

func TestTokenizerOf(t *testing.T) {
	if got := tokenizerOf("hf://org/repo@v1/onnx/model.onnx"); got != "hf://org/repo@v1/tokenizer.json" {
		t.Errorf("got %s", got)
	}
}
