package main

import (
	"os"
	"path/filepath"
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

func TestEachKeyIsHonoured(t *testing.T) {
	const bert = `{"type": "BertProcessing", "cls": ["<|im_start|>", 14], "sep": ["<|im_end|>", 15]}`
	for _, c := range []struct {
		key, old, value string
		want            []int
	}{
		{"type", `"BPE"`, `"BPE"`, []int{0, 1, 2, 0, 2, 1}},
		{"post_processor", "null", bert, []int{14, 0, 1, 2, 0, 2, 1, 15}},
		{"use_regex", "true", "false", []int{0, 1, 2, 3, 1}},
		{"ignore_merges", "false", "true", []int{4, 2, 0, 2, 1}},
	} {
		if got := encodeWith(t, "ab a b", false, c.key+`": `+c.old, c.key+`": `+c.value); !slices.Equal(got, c.want) {
			t.Errorf("with %s as %s, got %v, want %v", c.key, c.value, got, c.want)
		}
	}
}

func TestAPromptPastTheContextIsRefused(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"tokenizer.json": smallTokenizer, "config.json": `{"n_positions": 3}`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	err := run(t.Context(), filepath.Join(dir, "model.onnx"), filepath.Join(dir, "tokenizer.json"), "bbbb", false, 1)
	if err == nil || !strings.Contains(err.Error(), "has 4 tokens, and the model's limit is 3") {
		t.Errorf("got %v", err)
	}
}

func TestTokenizerOf(t *testing.T) {
	if got := tokenizerOf("hf://org/repo@v1/onnx/model.onnx"); got != "hf://org/repo@v1/tokenizer.json" {
		t.Errorf("got %s", got)
	}
}
