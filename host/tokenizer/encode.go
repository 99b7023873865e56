package tokenizer

import (
	"slices"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/internal/text/segment"
	"github.com/tenon-runtime/tenon/host/internal/text/subword"
)

// Token is one token of a text.
type Token struct {
	// ID is its id in the vocabulary.
	ID int
	// Type is its token_type_id, which Wrap and WrapPair set. It is 0 for a model that takes none.
	Type int
	// Start and End are the bytes of the text that it stands for, in a text of less than 4 GiB.
	// Tokens that share a character each get all of it.
	Start, End int
	// Word counts the words of the text, as the tokenizer splits it. It is -1 for a token that Wrap added.
	Word int
	// Text is 0 in the first text of a pair and 1 in the second. It is -1 for a token that Wrap added.
	Text int
}

// Encode returns the ids that the model takes for a text, with the special tokens around them.
func (t *Tokenizer) Encode(text string) []int {
	tokens := t.Wrap(t.Tokenize(text))
	ids := make([]int, len(tokens))
	for i, token := range tokens {
		ids[i] = token.ID
	}
	return ids
}

// maxPooled is the length of the longest text whose buffers are kept for the next.
const maxPooled = 1 << 16

// Tokenize returns the tokens of a text, with no special tokens around them. A byte that is not
// UTF-8 is read as U+FFFD.
func (t *Tokenizer) Tokenize(text string) []Token { return t.TokenizeWithPlain(text, nil) }

// TokenizeWithPlain is Tokenize for a text of which others have written parts. A special token that
// has a byte at one of the offsets in plain, which must be in order, is text like any other.
func (t *Tokenizer) TokenizeWithPlain(text string, plain []int) []Token {
	e, ok := t.encoders.Get().(*encoder)
	if !ok {
		e = &encoder{Tokenizer: t, cut: t.model.NewCutter()}
		e.split = t.preTokenizer.Into(e.addWord)
	}
	e.original, e.plain, e.tokens, e.words = text, plain, e.tokens[:0], 0
	e.text.Set(text)
	t.added.raw.Split(e.text, e.isPlain, e.addAdded, func(between segment.Text) {
		t.added.normalized.Split(t.normalizer.Apply(between, &e.buffers), e.isPlain, e.addAdded, e.split)
	})
	if len(text) > maxPooled {
		return e.tokens
	}
	defer t.encoders.Put(e)
	return append([]Token(nil), e.tokens...)
}

// encoder holds the buffers of one call to Tokenize.
type encoder struct {
	*Tokenizer
	split func(segment.Text)
	cut   subword.Cutter

	original string
	plain    []int
	text     segment.Text
	buffers  [2]segment.Text
	pieces   []subword.Token
	tokens   []Token
	words    int
}

// isPlain reports whether a special token is only text where it stands.
func (e *encoder) isPlain(token segment.Text) bool {
	start, end := token.Origin(0, len(token.Bytes))
	i, _ := slices.BinarySearch(e.plain, start)
	return e.settings.PlainSpecials || i < len(e.plain) && e.plain[i] < end
}

func (e *encoder) addAdded(id int, text segment.Text) {
	e.add(text, subword.Token{ID: id, End: len(text.Bytes)}, true)
	e.words++
}

func (e *encoder) addWord(word segment.Text) {
	e.pieces = e.cut(e.pieces[:0], word.Bytes)
	if len(e.pieces) > cap(e.tokens)-len(e.tokens) {
		e.tokens = slices.Grow(e.tokens, max(len(e.pieces), len(e.tokens))) // append grows a large slice slowly
	}
	for _, piece := range e.pieces {
		if (e.settings.PlainSpecials || e.plain != nil) && piece.ID != e.model.Unknown && e.IsSpecial(piece.ID) && e.isPlain(word.Slice(piece.Start, piece.End)) {
			e.addCharacters(word.Slice(piece.Start, piece.End))
		} else {
			e.add(word, piece, e.model.Verbatim && piece.ID == e.model.Unknown)
		}
	}
	e.words++
}

// addCharacters spells out a special token that the model has made from plain text, as it can
// when the token is in its own vocabulary too.
func (e *encoder) addCharacters(text segment.Text) {
	for start := 0; start < len(text.Bytes); {
		_, size := utf8.DecodeRune(text.Bytes[start:])
		character := text.Slice(start, start+size)
		for _, piece := range e.cut(nil, character.Bytes) {
			e.add(character, piece, false)
		}
		start += size
	}
}

// add appends a token of a word. If verbatim is set, it is spelled as in the word, and not as in the vocabulary.
func (e *encoder) add(word segment.Text, piece subword.Token, verbatim bool) {
	token := Token{ID: piece.ID, Word: e.words}
	token.Start, token.End = word.Origin(piece.Start, piece.End)
	for _, trim := range e.processor.trims {
		spelling, _ := e.model.Piece(piece.ID)
		if verbatim {
			spelling = string(word.Bytes[piece.Start:piece.End])
		}
		trim.apply(&token, spelling, e.original, len(e.tokens) == 0)
	}
	e.tokens = append(e.tokens, token)
}
