//go:build !wasip1

package main

import (
	"slices"
	"strings"
	"testing"

	op "github.com/tenon-runtime/tenon/ops/sdk/go"
)

const tinyTokenizer = `{
	"truncation": {"max_length": 6, "direction": "Right"}, "padding": {"strategy": {"Fixed": 6}, "pad_id": 0},
	"added_tokens": [{"id": 4, "content": "[MASK]"}],
	"normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true},
	"pre_tokenizer": {"type": "BertPreTokenizer"},
	"post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
	"model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 8, "vocab": {
		"[PAD]": 0, "[UNK]": 1, "[CLS]": 2, "[SEP]": 3, "[MASK]": 4, "cafe": 5, "##s": 6, "!": 7, "木": 8}}}`

// settings are the op's file and attributes.
type settings struct {
	change         []string // old and new parts of tinyTokenizer
	pad, truncates bool
}

func (s settings) run(texts ...string) (ids, mask []int64, err error) {
	loaded = nil
	c := op.NewCall(map[string][]byte{"tokenizer": []byte(strings.NewReplacer(s.change...).Replace(tinyTokenizer))})
	op.Give(c, "text", texts, len(texts))
	op.Give(c, "trim", []bool{!s.pad})
	op.Give(c, "max_tokens", []int64{8})
	op.Give(c, "truncate", []bool{s.truncates})
	if err := tokenize(c); err != nil {
		return nil, nil, err
	}
	ids, _ = op.Result[int64](c, "input_ids")
	mask, _ = op.Result[int64](c, "attention_mask")
	return ids, mask, nil
}

func (s settings) expect(t *testing.T, text string, want ...int64) {
	t.Helper()
	if got, _, err := s.run(text); err != nil || !slices.Equal(got, want) {
		t.Errorf("%q gives %v and %v, want %v", text, got, err, want)
	}
}

func TestPieces(t *testing.T) {
	settings{}.expect(t, "", 2, 3)
	settings{}.expect(t, "CAFÉS!", 2, 5, 6, 7, 3)
	settings{}.expect(t, "cafe[MASK]木🙂", 2, 5, 4, 8, 1, 3)
}

func TestPadding(t *testing.T) {
	ids, mask, err := settings{pad: true}.run("!", "")
	if !slices.Equal(ids, []int64{2, 7, 3, 0, 0, 0, 2, 3, 0, 0, 0, 0}) || !slices.Equal(mask, []int64{1, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 0}) {
		t.Errorf("got %v, %v and %v", ids, mask, err)
	}
	settings{pad: true, change: []string{`"pad_id": 0`, `"pad_id": 4, "pad_to_multiple_of": 4`}}.expect(t, "!", 2, 7, 3, 4, 4, 4, 4, 4)
}

func TestTextIsReadPastTheLengthInTheFile(t *testing.T) {
	settings{}.expect(t, "!!!!!木", 2, 7, 7, 7, 7, 7, 8, 3)
	settings{pad: true}.expect(t, "!!!!!木", 2, 7, 7, 7, 7, 7, 8, 3)
}

func TestTextPastTheLimitIsRefused(t *testing.T) {
	const want = "row 1 of these 2 has 9 tokens, and the limit is 8"
	if _, _, err := (settings{}).run("!", "!!!!!!木"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestTruncationKeepsTheSpecialTokens(t *testing.T) {
	settings{truncates: true}.expect(t, "cafe!!!!!木", 2, 5, 7, 7, 7, 7, 7, 3)
	settings{truncates: true, change: []string{"Right", "Left"}}.expect(t, "cafe!!!!!木", 2, 7, 7, 7, 7, 7, 8, 3)
}

// MPNet's vocabulary has [CLS] and [SEP], and the model was trained with others.
func TestSpecialTokensComeFromThePostProcessor(t *testing.T) {
	settings{change: []string{
		"BertProcessing", "RobertaProcessing", `["[CLS]", 2]`, `["<s>", 9]`, `["[SEP]", 3]`, `["</s>", 10]`,
		`"木": 8`, `"木": 8, "<s>": 9, "</s>": 10`,
	}}.expect(t, "cafe", 9, 5, 10)
}
