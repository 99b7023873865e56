package main

import (
	"strings"
	"unicode/utf8"
)

type tokenizer struct {
	normalizer normalizer
	added      []addedToken // the longest first
	vocabulary map[string]int64
	// prefix marks a piece that continues a word. A word of more than maxRunes is unknown.
	prefix   string
	maxRunes int

	unknown, first, last, pad int64
	maxTokens, padTo          int
}

func (t *tokenizer) encode(text string) []int64 {
	ids, room := []int64{t.first}, t.maxTokens-1
	for text != "" && len(ids) < room {
		plain, added := t.cutAtAdded(text)
		for word := range t.normalizer.words(plain) {
			if ids = t.appendPieces(ids, word); len(ids) >= room {
				break
			}
		}
		text = text[len(plain):]
		if added != nil {
			ids, text = append(ids, added.ID), text[len(added.Content):]
		}
	}
	return append(ids[:min(len(ids), room)], t.last)
}

// cutAtAdded returns the text before the first added token, and that token if there is one.
func (t *tokenizer) cutAtAdded(text string) (before string, found *addedToken) {
	before = text
	for i, token := range t.added {
		if at := strings.Index(text, token.Content); at >= 0 && at < len(before) {
			before, found = text[:at], &t.added[i]
		}
	}
	return before, found
}

// appendPieces splits a word greedily into the longest pieces that the vocabulary has.
func (t *tokenizer) appendPieces(ids []int64, word string) []int64 {
	before := len(ids)
	if utf8.RuneCountInString(word) > t.maxRunes {
		return append(ids, t.unknown)
	}
	for prefix := ""; word != ""; prefix = t.prefix {
		rest := prefix + word
		end := len(rest)
		id, known := t.vocabulary[rest]
		for ; !known; id, known = t.vocabulary[rest[:end]] {
			_, size := utf8.DecodeLastRuneInString(rest[:end])
			if end -= size; end <= len(prefix) {
				return append(ids[:before], t.unknown)
			}
		}
		ids, word = append(ids, id), rest[end:]
	}
	return ids
}
