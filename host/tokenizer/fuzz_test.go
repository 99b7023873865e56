package tokenizer_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tenon-runtime/tenon/host/tokenizer"
)

const hardText = " A cafe\u0301 ﬁts\x00 İ 木木 한 👩‍👧\r\n  a</s>[SEP]<s> ▁ab \xe6\x9c"

// checkProperties holds for any tokenizer and any text: offsets lie in the text, and a stream
// gives whole characters that add up to what Decode gives.
func checkProperties(t *testing.T, tok *tokenizer.Tokenizer, text string) {
	t.Helper()
	for _, token := range tok.WrapPair(tok.Tokenize(text), tok.Plain().Tokenize(text)) {
		if token.Start < 0 || token.Start > token.End || token.End > len(text) {
			t.Fatalf("%q has the token %+v", text, token)
		}
	}
	ids, d := tok.Encode(text), tok.NewDecoder()
	var parts []string
	for _, id := range ids {
		parts = append(parts, d.Add(id))
	}
	parts = append(parts, d.Flush())
	for _, part := range parts {
		if !utf8.ValidString(part) {
			t.Fatalf("%q streams as %q", text, parts)
		}
	}
	if whole := tok.Decode(ids); strings.Join(parts, "") != whole {
		t.Fatalf("%q streams as %q, and decodes as %q", text, parts, whole)
	}
}

func FuzzText(f *testing.F) {
	chance, parts := rand.New(rand.NewPCG(1, 2)), strings.Split(hardText, "")
	for range 100 {
		chance.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		f.Add(strings.Join(parts[:chance.IntN(len(parts))], ""))
	}
	f.Add(hardText)
	lossless := llama()
	all := []*tokenizer.Tokenizer{lossless, bert(), must(tokenizer.Parse([]byte(unigramJSON))), must(tokenizer.Parse([]byte(bytesJSON)))}
	f.Fuzz(func(t *testing.T, text string) {
		for _, tok := range all {
			checkProperties(t, tok, text)
		}
		want := strings.ReplaceAll(string([]rune(text)), "▁", " ")
		if got := lossless.Decode(lossless.Plain().Encode(text)[1:]); got != want {
			t.Errorf("%q comes back as %q", text, got)
		}
	})
}

// addDamaged seeds a target with a file, and with copies that lack a stretch or have a byte changed.
func addDamaged(file string, add func(string)) {
	add(file)
	chance := rand.New(rand.NewPCG(3, 4))
	for range 40 {
		i := chance.IntN(len(file))
		add(file[:i] + file[min(i+chance.IntN(30), len(file)):])
		add(file[:i] + string(file[chance.IntN(len(file))]) + file[i+1:])
	}
}

func FuzzParse(f *testing.F) {
	const stages = `{"type": "Sequence", "normalizers": [
		{"type": "Replace", "pattern": {"Regex": "[\\w[x]]+(?!\\S)|^"}, "content": "a"}, {"type": "Strip", "strip_left": true},
		{"type": "Precompiled", "precompiled_charsmap": "CAAAAAAEAABhAQAAYgA="}]}`
	for _, file := range []string{unigramJSON, bytesJSON, strings.Replace(unigramJSON, `{"type": "NFKC"}`, stages, 1)} {
		must(tokenizer.Parse([]byte(file)))
		addDamaged(file, func(file string) { f.Add(file, hardText) })
	}
	f.Fuzz(func(t *testing.T, file, text string) {
		if tok, err := tokenizer.Parse([]byte(file)); err == nil {
			checkProperties(t, tok, text)
		}
	})
}

// FuzzLoad offers one content under the name of each vocabulary, beside a config.
func FuzzLoad(f *testing.F) {
	var model []byte
	for i, piece := range []string{"<unk>", "</s>", "<pad>", "▁", "a", "▁a"} {
		message := protowire.AppendString([]byte{1<<3 | 2}, piece)
		message = append(message, 3<<3, []byte{2, 3, 3, 1, 1, 1}[i])
		model = protowire.AppendBytes(append(model, 1<<3|2), message)
	}
	load := func(config, content string) (*tokenizer.Tokenizer, error) {
		return tokenizer.Load(folder("tokenizer_config.json", config, "merges.txt", "#version: 0.2\nĠ a\n", "vocab.txt", content,
			"vocab.json", content, "spiece.model", content, "sentencepiece.bpe.model", content, "tokenizer.model", content))
	}
	for config, content := range map[string]string{
		`{"mask_token": {"content": "<m>", "lstrip": true}, "model_max_length": 8}`: vocabulary,
		`{"tokenizer_class": "RobertaTokenizer", "add_prefix_space": true}`:         `{"a": 0, "Ġ": 1, "Ġa": 2}`,
		`{"tokenizer_class": "T5Tokenizer", "extra_ids": 2}`:                        string(model),
	} {
		must(load(config, content))
		addDamaged(config, func(config string) { f.Add(config, content) })
		addDamaged(content, func(content string) { f.Add(config, content) })
	}
	f.Fuzz(func(t *testing.T, config, content string) {
		if tok, err := load(config, content); err == nil {
			checkProperties(t, tok, hardText)
		}
	})
}

func FuzzGGUF(f *testing.F) {
	f.Add("llama", "", "<unk>,<s>,▁,a,▁a", "", []byte{2, 3, 1, 1, 1})
	f.Add("gpt2", "llama-bpe", "<a>,<s>,Ġ,a,Ġa", "Ġ a", []byte{4, 3, 1, 1, 1})
	f.Fuzz(func(t *testing.T, model, pre, tokens, merges string, kinds []byte) {
		var types []int32
		var scores []float32
		for _, kind := range kinds {
			types, scores = append(types, int32(kind%8)), append(scores, float32(kind/8))
		}
		tok, err := tokenizer.FromGGUF(ggml(map[string]any{
			"model": model, "pre": pre, "tokens": strings.Split(tokens, ","), "merges": strings.Split(merges, ","),
			"token_type": types, "scores": scores, "bos_token_id": uint32(1),
		}))
		if err == nil {
			checkProperties(t, tok, hardText)
		}
	})
}
