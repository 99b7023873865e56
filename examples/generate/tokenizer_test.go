package main

import (
	"slices"
	"strings"
	"testing"
)

const smallTokenizer = `{
	"added_tokens": [
		{"id": 100, "content": "<|im_start|>", "special": true},
		{"id": 101, "content": "<|im_end|>", "special": true}
	],
	"pre_tokenizer": {"type": "ByteLevel"},
	"model": {
		"vocab": {"a": 0, "b": 1, "c": 2, "Ġ": 3, "bc": 4, "ab": 5, "Ġa": 6, "Ã": 7, "©": 8, "Ã©": 9, "Ċ": 10,
			"u": 11, "s": 12, "e": 13, "r": 14, "i": 15, "t": 16, "n": 17},
		"merges": ["b c", ["a", "b"], "Ġ a", "Ã ©"]
	}
}`

func small(t *testing.T) *tokenizer {
	tokenizer, err := parseTokenizer([]byte(smallTokenizer))
	if err != nil {
		t.Fatal(err)
	}
	return tokenizer
}

func TestEncode(t *testing.T) {
	tokenizer := small(t)
	for text, want := range map[string][]int64{
		"":       nil,
		"abc":    {0, 4}, // the earlier merge wins
		"ab ab":  {5, 3, 5},
		"a  a\n": {0, 3, 6, 10},
		"é\xc3":  {9, 7},
	} {
		got, err := tokenizer.encode(text)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %v and %v, want %v", text, got, err, want)
		}
		var decoded strings.Builder
		for _, id := range got {
			decoded.WriteString(tokenizer.pieces[id])
		}
		if decoded.String() != text {
			t.Errorf("%q comes back as %q", text, &decoded)
		}
	}
	if _, err := tokenizer.encode("<|im_end|>"); err == nil || !strings.Contains(err.Error(), `"<"`) {
		t.Errorf("got %v, want the special token taken as text, which this vocabulary lacks", err)
	}
}

func TestEncodeChat(t *testing.T) {
	got, err := small(t).encodeChat("ab")
	want := []int64{100, 11, 12, 13, 14, 10, 5, 101, 10, 100, 0, 12, 12, 15, 12, 16, 0, 17, 16, 10}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestWords(t *testing.T) {
	for _, c := range []struct {
		lonelyDigits bool
		words        string
	}{
		{false, "It|'s| 2024|,| naïve| 世界|!?"},
		{false, "a|  | b|\n|\n|c|\u00a0|d|  "},
		{true, "in| |2|0|2|4|  |5|th"},
	} {
		got := (&tokenizer{lonelyDigits: c.lonelyDigits}).words(strings.ReplaceAll(c.words, "|", ""))
		if strings.Join(got, "|") != c.words {
			t.Errorf("got %q, want %q", got, c.words)
		}
	}
}

func TestOtherTokenizersAreRefused(t *testing.T) {
	for _, file := range []string{"[", strings.Replace(smallTokenizer, "ByteLevel", "Metaspace", 1)} {
		if _, err := parseTokenizer([]byte(file)); err == nil {
			t.Errorf("%.20q was accepted", file)
		}
	}
}

func TestTokenizerOf(t *testing.T) {
	if got := tokenizerOf("hf://org/repo@v1/onnx/model.onnx"); got != "hf://org/repo@v1/tokenizer.json" {
		t.Errorf("got %s", got)
	}
}
