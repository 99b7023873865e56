package tokenizer_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// referenceFiles returns the files that testdata/reference.py wrote and that match a pattern.
func referenceFiles(t testing.TB, pattern string) []string {
	root := os.Getenv("TENON_TOKENIZER_REFERENCE")
	if root == "" {
		t.Skip("needs Python and the hub: run `.ci/run tokenizers`")
	}
	files, _ := filepath.Glob(filepath.Join(root, pattern))
	if len(files) == 0 {
		t.Fatalf("%s has no %s", root, pattern)
	}
	return files
}

func readFile(t testing.TB, path ...string) []byte {
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// answer is what Python gives for one text or a pair. Its offsets count characters.
type answer struct {
	Texts             []string
	IDs, Types, Words []int
	Offsets           [][2]int
	Decode            []int
	Decoded           string
}

func answerOf(t *tokenizer.Tokenizer, texts []string) (a answer) {
	first := t.Tokenize(texts[0])
	tokens := t.Wrap(first)
	if len(texts) == 2 {
		tokens = t.WrapPair(first, t.Tokenize(texts[1]))
	}
	for _, token := range tokens {
		text := texts[max(token.Text, 0)]
		a.IDs, a.Types, a.Words = append(a.IDs, token.ID), append(a.Types, token.Type), append(a.Words, token.Word)
		a.Offsets = append(a.Offsets, [2]int{utf8.RuneCountInString(text[:token.Start]), utf8.RuneCountInString(text[:token.End])})
	}
	return a
}

func open(t *testing.T, way, folder string) (*tokenizer.Tokenizer, error) {
	switch way {
	case "parse":
		return tokenizer.Parse(readFile(t, folder, "tokenizer.json"))
	case "load":
		return tokenizer.Load(os.DirFS(folder))
	}
	var m struct {
		Model, Pre     string
		Tokens, Merges []string
		Types          []int32
		Scores         []float32
		BOS            uint32
	}
	if err := json.Unmarshal(readFile(t, folder, "metadata.json"), &m); err != nil {
		return nil, err
	}
	return tokenizer.FromGGUF(ggml(map[string]any{
		"model": m.Model, "pre": m.Pre, "tokens": m.Tokens, "merges": m.Merges, "token_type": m.Types, "scores": m.Scores, "bos_token_id": m.BOS,
	}))
}

func TestAgreesWithHuggingFace(t *testing.T) {
	for _, file := range referenceFiles(t, "*/*/answers.jsonl") {
		folder := filepath.Dir(file)
		way := filepath.Base(filepath.Dir(folder))
		t.Run(way+"/"+filepath.Base(folder), func(t *testing.T) {
			tok, err := open(t, way, folder)
			if err != nil {
				t.Fatal(err)
			}
			count, wrong := 0, 0
			differs := func(what string, texts []string, got, want any) {
				if wrong++; wrong <= 2 {
					t.Errorf("the %s of %+q:\n got %v\nwant %v", what, texts, got, want)
				}
			}
			for line := range bytes.Lines(readFile(t, file)) {
				var want answer
				if err := json.Unmarshal(line, &want); err != nil {
					t.Fatal(err)
				}
				count++
				switch got := answerOf(tok, want.Texts); {
				case !slices.Equal(got.IDs, want.IDs):
					differs("ids", want.Texts, got.IDs, want.IDs)
				case !slices.Equal(got.Offsets, want.Offsets):
					differs("offsets", want.Texts, got.Offsets, want.Offsets)
				case !slices.Equal(got.Types, want.Types):
					differs("types", want.Texts, got.Types, want.Types)
				case !slices.Equal(got.Words, want.Words):
					differs("words", want.Texts, got.Words, want.Words)
				case tok.Decode(want.Decode) != want.Decoded:
					differs("decoded ids", want.Texts, tok.Decode(want.Decode), want.Decoded)
				}
			}
			if wrong > 0 || count == 0 {
				t.Errorf("%d of %d texts differ", wrong, count)
			}
		})
	}
}

// eachKind runs a benchmark on a tokenizer of each kind.
func eachKind(b *testing.B, run func(b *testing.B, folder string, t *tokenizer.Tokenizer)) {
	for _, file := range referenceFiles(b, "parse/*/speed.json") {
		folder := filepath.Dir(file)
		b.Run(filepath.Base(folder), func(b *testing.B) {
			t, err := tokenizer.Parse(readFile(b, folder, "tokenizer.json"))
			if err != nil {
				b.Fatal(err)
			}
			run(b, folder, t)
		})
	}
}

func BenchmarkParse(b *testing.B) {
	eachKind(b, func(b *testing.B, folder string, _ *tokenizer.Tokenizer) {
		content := readFile(b, folder, "tokenizer.json")
		for b.Loop() {
			if _, err := tokenizer.Parse(content); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkSpeed reports how many times as fast one thread is as one of Hugging Face's
// tokenizers. Each takes its best pass.
func BenchmarkSpeed(b *testing.B) {
	eachKind(b, func(b *testing.B, folder string, t *tokenizer.Tokenizer) {
		var batches map[string]struct {
			Texts   []string
			Seconds float64
		}
		if err := json.Unmarshal(readFile(b, folder, "speed.json"), &batches); err != nil {
			b.Fatal(err)
		}
		for name, batch := range batches {
			b.Run(name, func(b *testing.B) {
				b.SetBytes(int64(len(strings.Join(batch.Texts, ""))))
				best := time.Hour
				for b.Loop() {
					start := time.Now()
					for _, text := range batch.Texts {
						t.Wrap(t.Tokenize(text))
					}
					best = min(best, time.Since(start))
				}
				b.ReportMetric(batch.Seconds/best.Seconds(), "speedup")
			})
		}
	})
}

// BenchmarkNoSpaces shows linear time as the same MB/s at both sizes.
func BenchmarkNoSpaces(b *testing.B) {
	eachKind(b, func(b *testing.B, _ string, t *tokenizer.Tokenizer) {
		for _, size := range []int{1, 10} {
			text := strings.Repeat("atenonfitsamortiseandthejointholdswithoutgluenails", size*1e6/50)
			b.Run(map[int]string{1: "1MB", 10: "10MB"}[size], func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					t.Tokenize(text)
				}
			})
		}
	})
}
