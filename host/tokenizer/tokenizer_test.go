package tokenizer_test

import (
	_ "embed"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/host/tokenizer"
)

//go:embed testdata/tiny-bert/vocab.txt
var vocabulary string

// unigramJSON and bytesJSON are small tokenizers in the styles of XLM-RoBERTa and GPT-2.
const (
	unigramJSON = `{
		"added_tokens": [{"content": "</s>", "special": true, "lstrip": true}],
		"normalizer": {"type": "NFKC"},
		"pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
		"decoder": {"type": "Metaspace", "replacement": "▁"},
		"model": {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0], ["</s>", 0], ["▁", -2], ["a", -2], ["▁a", -3], ["fi", -1]]}}`
	bytesJSON = `{
		"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
		"post_processor": {"type": "ByteLevel"},
		"decoder": {"type": "ByteLevel"},
		"model": {"type": "BPE", "vocab": {"a": 0, "Ġ": 1, "Ġa": 2, "Ã": 3, "©": 4}, "merges": ["Ġ a"]}}`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// folder takes names and contents in turn.
func folder(files ...string) fs.FS {
	fsys := fstest.MapFS{}
	for file := range slices.Chunk(files, 2) {
		fsys[file[0]] = &fstest.MapFile{Data: []byte(file[1])}
	}
	return fsys
}

func bert() *tokenizer.Tokenizer { return must(tokenizer.Load(folder("vocab.txt", vocabulary))) }

// ggml gives keys the prefix that they have in a GGUF file.
func ggml(keys map[string]any) map[string]any {
	metadata := map[string]any{}
	for key, value := range keys {
		metadata["tokenizer.ggml."+key] = value
	}
	return metadata
}

// llamaKeys has a piece for each byte, and "ab" scores above "▁a" though it comes later.
func llamaKeys() map[string]any {
	tokens := []string{"<unk>", "<s>", "▁", "a", "b", "▁a", "ab"}
	for _, high := range "0123456789ABCDEF" {
		for _, low := range "0123456789ABCDEF" {
			tokens = append(tokens, "<0x"+string(high)+string(low)+">")
		}
	}
	return map[string]any{
		"model": "llama", "tokens": tokens, "bos_token_id": uint32(1),
		"token_type": append([]int32{2, 3, 1, 1, 1, 1, 1}, slices.Repeat([]int32{6}, 256)...),
		"scores":     append([]float32{0, 0, 0, 0, 0, -2, -1}, make([]float32, 256)...),
	}
}

func llama() *tokenizer.Tokenizer { return must(tokenizer.FromGGUF(ggml(llamaKeys()))) }

func spell(t *tokenizer.Tokenizer, ids []int) string {
	var pieces []string
	for _, id := range ids {
		pieces = append(pieces, t.Piece(id))
	}
	return strings.Join(pieces, " ")
}

func TestBytes(t *testing.T) {
	for decoder, want := range map[string][]string{
		`{"type": "ByteLevel"}`: {"\xe9", "▁a", "<0xE6>"},
		`{"type": "Sequence", "decoders": [{"type": "Metaspace", "replacement": "▁"}, {"type": "ByteFallback"}]}`: {"é", " a", "\xe6"},
	} {
		own, err := tokenizer.Parse([]byte(`{"model": {"type": "BPE", "vocab": {"é": 0, "▁a": 1, "<0xE6>": 2}, "merges": []}, "decoder": ` + decoder + `}`))
		if err != nil {
			t.Fatal(err)
		}
		for id, text := range append(want, "") {
			if got := string(own.Bytes(id)); got != text {
				t.Errorf("with %s, token %d is %q, want %q", decoder, id, got, text)
			}
		}
	}
}

func TestPieces(t *testing.T) {
	cased := must(tokenizer.Load(folder("vocab.txt", vocabulary, "tokenizer_config.json", `{"do_lower_case": false}`)))
	for _, c := range []struct {
		tokenizer  *tokenizer.Tokenizer
		text, want string
	}{
		{bert(), "", "[CLS] [SEP]"},
		{bert(), "A Mortise. mortar", "[CLS] a mort ##ise . [UNK] [SEP]"},
		{bert(), "a[SEP]", "[CLS] a [SEP] [SEP]"},
		{bert().Plain(), "a[SEP]", "[CLS] a [ sep ] [SEP]"},
		{cased, "A a", "[CLS] [UNK] a [SEP]"},
		{cased.Lowercased(), "A a", "[CLS] a a [SEP]"},
		{must(tokenizer.Parse([]byte(unigramJSON))), "a ﬁ木木 </s>", "▁a ▁ fi <unk> </s>"},
		{must(tokenizer.Parse([]byte(bytesJSON))), "a  aé", "a Ġ Ġa Ã ©"},
		{llama(), "ab aé", "<s> ▁ ab ▁a <0xC3> <0xA9>"},
	} {
		if got := spell(c.tokenizer, c.tokenizer.Encode(c.text)); got != c.want {
			t.Errorf("%q gives %q, want %q", c.text, got, c.want)
		}
	}
}

func TestOffsetsAfterEmojiAndAccents(t *testing.T) {
	const text = "👩‍👧 CAFÉ \xff mortise"
	var got []string
	for _, token := range bert().Tokenize(text) {
		got = append(got, text[token.Start:token.End])
	}
	if want := []string{"👩‍👧", "CAFÉ", "mort", "ise"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDecoderContinuesAPrompt(t *testing.T) {
	tok := llama()
	for _, prompt := range []string{"b", "é"} { // the second ends in bytes, which a decoder holds back
		d := tok.NewDecoder(tok.Encode(prompt)...)
		if got := d.Add(5) + d.Flush(); got != " a" {
			t.Errorf("after %q comes %q", prompt, got)
		}
		if got := d.Add(5) + d.Flush(); got != "a" {
			t.Errorf("the next text is %q", got)
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for name, fsys := range map[string]fs.FS{
		"CRLF":          folder("vocab.txt", strings.ReplaceAll(vocabulary, "\n", "\r\n")),
		"a mark":        folder("vocab.txt", "\ufeff"+vocabulary, "tokenizer_config.json", "\ufeff{}"),
		"no last break": folder("vocab.txt", strings.TrimSpace(vocabulary)),
	} {
		if got := must(tokenizer.Load(fsys)).Encode("[PAD] sep"); !slices.Equal(got, []int{2, 0, 14, 3}) {
			t.Errorf("with %s, got %v", name, got)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	changed := func(old, with string) fs.FS {
		return folder("tokenizer.json", strings.Replace(bytesJSON, old, with, 1))
	}
	for want, fsys := range map[string]fs.FS{
		"no tokenizer":      folder(),
		"merges.txt":        folder("vocab.json", `{"a": 0}`),
		"git lfs pull":      folder("tokenizer.json", "version https://git-lfs.github.com/spec/v1\n"),
		"invalid JSON":      folder("tokenizer.json", bytesJSON[:90]),
		"not UTF-8":         folder("vocab.txt", "caf\xe9\n"),
		"[UNK]":             folder("vocab.txt", "[CLS]\n[SEP]\n"),
		"no SentencePiece":  folder("spiece.model", "\x0a\x7f"),
		"BertJapanese":      folder("tokenizer.json", bytesJSON, "tokenizer_config.json", `{"tokenizer_class": "BertJapaneseTokenizer"}`),
		"Morse":             changed("ByteLevel", "Morse"),
		"add_suffix_space":  changed("add_prefix_space", "add_suffix_space"),
		"dropout":           changed(`"merges"`, `"dropout": 0.1, "merges"`),
		"the vocab lacks":   changed("Ġ a", "a a"),
		"the id 2000000000": changed(`"a": 0`, `"a": 2000000000`),
	} {
		if _, err := tokenizer.Load(fsys); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, want)
		}
	}
	if _, err := tokenizer.Load(folder()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty folder gives %v", err)
	}
}

func TestGGUFRefusalsNameTheKey(t *testing.T) {
	for want, change := range map[string]map[string]any{
		`model "rwkv"`:       {"model": "rwkv"},
		`pre "viking"`:       {"model": "gpt2", "pre": "viking"},
		"merges is missing":  {"model": "gpt2", "pre": "qwen2"},
		"scores has 1":       {"scores": []float32{0}},
		"token_type has 1":   {"token_type": []int32{1}},
		"tokens is a string": {"tokens": "a"},
		"bos_token_id":       {"bos_token_id": uint32(999)},
		"eos_token_id":       {"add_eos_token": true},
	} {
		keys := llamaKeys()
		maps.Copy(keys, change)
		if _, err := tokenizer.FromGGUF(ggml(keys)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestConcurrentCallsShareNothing(t *testing.T) {
	tok := bert()
	var callers sync.WaitGroup
	for id := 5; id < 9; id++ {
		callers.Go(func() {
			for n := range 200 {
				got := tok.Encode(strings.Repeat(tok.Piece(id)+" ", n))
				if !slices.Equal(got[1:len(got)-1], slices.Repeat([]int{id}, n)) {
					t.Errorf("%d times %q gives %v", n, tok.Piece(id), got)
				}
			}
		})
	}
	callers.Wait()
}
