// Package tokenizer turns text into the tokens of a model, and tokens back into text. It takes
// the files that Hugging Face's tokenizers and transformers read, and gives the same ids and
// offsets. Tenon's text tasks call it, and so can a program or an op that counts or chunks text.
//
//	t, err := tokenizer.Load(os.DirFS("all-MiniLM-L6-v2"))
//	ids := t.Encode("A tenon fits a mortise.")
//
// Nothing is ever truncated or padded. To fit a limit, cut what Tokenize returns, and Wrap the rest.
package tokenizer

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/host/internal/text/detokenize"
	"github.com/tenon-runtime/tenon/host/internal/text/segment"
	"github.com/tenon-runtime/tenon/host/internal/text/spec"
	"github.com/tenon-runtime/tenon/host/internal/text/subword"
)

// Tokenizer is the tokenizer of one model. It is safe for concurrent use.
type Tokenizer struct {
	settings     spec.Settings
	added        addedTokens
	normalizer   segment.Normalizer
	preTokenizer segment.PreTokenizer
	model        *subword.Model
	processor    processor
	decoder      detokenize.Decoder
	spell        func(piece string) []byte
	encoders     *sync.Pool
}

// Load reads the tokenizer in a checkpoint's folder, as transformers' AutoTokenizer does: from
// tokenizer.json, or else from vocab.txt, vocab.json with merges.txt, or a SentencePiece model,
// and with what tokenizer_config.json and its older companions change.
//
// It opens files by name and lists no folder. If there is no tokenizer, the error is an
// [fs.ErrNotExist].
func Load(fsys fs.FS) (*Tokenizer, error) {
	s, err := spec.Load(fsys)
	if err != nil {
		return nil, err
	}
	return build(s)
}

// Parse reads a tokenizer.json by itself.
func Parse(tokenizerJSON []byte) (*Tokenizer, error) {
	s, err := spec.Parse(tokenizerJSON)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	return build(s)
}

// FromGGUF builds the tokenizer in the metadata of a GGUF file, which maps keys such as
// "tokenizer.ggml.tokens" to values of the types that the file gives them: string, bool, uint32,
// []string, []int32 and []float32.
func FromGGUF(metadata map[string]any) (*Tokenizer, error) {
	s, err := spec.FromGGUF(metadata)
	if err != nil {
		return nil, err
	}
	return build(s)
}

func build(s *spec.Tokenizer) (t *Tokenizer, err error) {
	failed := func(key string) error { return fmt.Errorf("the tokenizer's %s: %w", key, err) }
	t = &Tokenizer{settings: s.Settings, encoders: new(sync.Pool)}
	if t.normalizer, err = segment.NewNormalizer(s.Normalizer); err != nil {
		return nil, failed("normalizer")
	}
	if t.preTokenizer, err = segment.NewPreTokenizer(s.PreTokenizer); err != nil {
		return nil, failed("pre_tokenizer")
	}
	var alphabet []rune
	if stages := slices.Concat(s.Normalizer, s.PreTokenizer); len(stages) > 0 && stages[len(stages)-1].Type == "ByteLevel" {
		alphabet = segment.ByteAlphabet[:]
	}
	if t.model, err = subword.New(s.Model, alphabet); err != nil {
		return nil, failed("model")
	}
	t.added = numberAdded(s.Added, t.model)
	if err = t.added.index(t.normalizer); err != nil {
		return nil, failed("added_tokens")
	}
	if t.processor, err = newProcessor(s.PostProcessor, t.ID); err != nil {
		return nil, failed("post_processor")
	}
	if t.decoder, err = detokenize.New(s.Decoder); err != nil {
		return nil, failed("decoder")
	}
	t.spell = t.decoder.Speller(s.Decoder)
	return t, nil
}

// Lowercased returns a tokenizer that first puts text in lower case, as do_lower_case in
// sentence_bert_config.json asks. It shares t's vocabulary.
func (t *Tokenizer) Lowercased() *Tokenizer {
	lower := t.clone()
	lower.normalizer = append(segment.Normalizer{segment.Lowercase}, t.normalizer...)
	if lower.added.index(lower.normalizer) != nil {
		lower.added = t.added // megabytes of added tokens, which lower case would take past the limit
	}
	return lower
}

// Plain returns a tokenizer to which a special token that is typed in a text, such as "</s>", is
// text like any other. Use it for what people write into a prompt. It shares t's vocabulary.
func (t *Tokenizer) Plain() *Tokenizer {
	plain := t.clone()
	plain.settings.PlainSpecials = true
	return plain
}

func (t *Tokenizer) clone() *Tokenizer {
	c := *t
	c.encoders = new(sync.Pool)
	return &c
}

// ID returns the id of a piece of the vocabulary, or of an added token.
func (t *Tokenizer) ID(piece string) (int, bool) {
	if id, ok := t.added.ids[piece]; ok {
		return id, true
	}
	id := t.model.ID(piece)
	return max(id, 0), id >= 0
}

// Piece returns a token as the vocabulary spells it, such as "##ing", or "" if no token has the id.
func (t *Tokenizer) Piece(id int) string {
	if token, ok := t.added.byID[id]; ok {
		return token.Content
	}
	piece, _ := t.model.Piece(id)
	return piece
}

// IsSpecial reports whether a token, such as [CLS], has a role and stands for no text.
func (t *Tokenizer) IsSpecial(id int) bool { return t.added.byID[id].Special }

// Specials returns the ids of the special tokens, in order.
func (t *Tokenizer) Specials() []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.added.byID)), func(id int) bool { return !t.IsSpecial(id) })
}

// Roles returns the pieces of the special tokens that have a part to play, by names such as "bos_token".
func (t *Tokenizer) Roles() map[string]string { return maps.Clone(t.settings.Roles) }

// UnknownID returns the id of the token that stands for what the vocabulary lacks, if there is one.
func (t *Tokenizer) UnknownID() (int, bool) { return max(t.model.Unknown, 0), t.model.Unknown >= 0 }

// SubwordPrefix returns what marks a piece that continues a word, such as "##", or "".
func (t *Tokenizer) SubwordPrefix() string { return t.model.Prefix }

// MaxLength returns the most tokens that the model takes, with the special ones, or 0 if
// tokenizer_config.json does not say.
func (t *Tokenizer) MaxLength() int { return t.settings.MaxLength }

// TruncatesLeft reports whether a text that is too long should lose its start, and not its end.
func (t *Tokenizer) TruncatesLeft() bool { return t.settings.TruncatesLeft }
