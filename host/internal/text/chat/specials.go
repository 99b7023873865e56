package chat

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// This file keeps what users write from becoming a special token. Before a text goes into a template,
// each special token in it gets a mark, and so does any part of one at its edges, which a neighbour could
// complete. The marks are taken out of the output, and no special token is made where one stood.
// Ordinary text has none, so the template sees it as it is.

// A mark is escape and then plainMark, after a character that is plain text. An escape in the text itself is doubled.
// Unicode keeps both for such use.
const escape, plainMark = '\uFDD0', '\uFDD1'

type specials struct {
	tokenizer *tokenizer.Tokenizer
	// starts and ends have the parts of the special tokens, of which none is longer than longest.
	starts, ends map[string]bool
	longest      int
}

// maxPart bounds the parts that are kept. A longer one has a shorter one at its other end to give it away.
const maxPart = 256

func newSpecials(t *tokenizer.Tokenizer) *specials {
	s := &specials{tokenizer: t, starts: map[string]bool{}, ends: map[string]bool{}}
	for _, id := range t.Specials() {
		piece := t.Piece(id)
		s.longest = min(max(s.longest, len(piece)), maxPart)
		for i := 1; i < min(len(piece), maxPart); i++ {
			s.starts[piece[:i]], s.ends[piece[len(piece)-i:]] = true, true
		}
	}
	return s
}

// find returns the offset of each special token in a text. The tokenizer knows what its normaliser makes one of.
func (s *specials) find(text string) (offsets []int) {
	unknown, hasUnknown := s.tokenizer.UnknownID()
	for _, token := range s.tokenizer.Tokenize(text) {
		typed := text[token.Start:token.End]
		if s.tokenizer.IsSpecial(token.ID) && (!hasUnknown || token.ID != unknown || strings.Contains(typed, s.tokenizer.Piece(unknown))) {
			offsets = append(offsets, token.End-len(strings.TrimLeftFunc(typed, isSpace)))
		}
	}
	return offsets
}

// mark prepares a user's text for a template.
func (s *specials) mark(text string) string {
	text = strings.ReplaceAll(text, string(escape), string(escape)+string(escape))
	offsets := s.find(text)
	if strings.Trim(text, letters) == "" { // It may be a key or a role, which the template must recognise.
		return markAt(text, offsets)
	}
	start, end := len(text)-len(strings.TrimLeftFunc(text, isSpace)), len(strings.TrimRightFunc(text, isSpace)) // Templates trim.
	for size := 1; size <= min(s.longest, end-start); size++ {
		if s.starts[text[end-size:end]] {
			offsets = append(offsets, end-size)
		}
		if s.ends[text[start:start+size]] {
			offsets = append(offsets, start)
		}
	}
	return markAt(text, offsets)
}

func (s *specials) markTokens(text string) string { return markAt(text, s.find(text)) }

// markAt marks the characters that start at some offsets.
func markAt(text string, offsets []int) string {
	slices.Sort(offsets)
	var marked strings.Builder
	done := 0
	for _, offset := range slices.Compact(offsets) {
		if r, size := utf8.DecodeRuneInString(text[offset:]); size > 0 && offset >= done && r != escape {
			marked.WriteString(text[done:offset+size] + string(escape) + string(plainMark))
			done = offset + size
		}
	}
	return marked.String() + text[done:]
}

// unmark returns a text as it was written, and an offset in each character that had a mark.
func unmark(marked string) (string, []int) {
	var text strings.Builder
	var plain []int
	for {
		before, after, found := strings.Cut(marked, string(escape))
		text.WriteString(before)
		if !found {
			return text.String(), plain
		}
		if marked, found = strings.CutPrefix(after, string(escape)); found {
			text.WriteRune(escape)
		} else {
			marked, plain = strings.TrimPrefix(after, string(plainMark)), append(plain, text.Len()-1)
		}
	}
}
