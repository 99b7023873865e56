package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// tokenizer is byte-level byte-pair encoding, as GPT-2 brought in. Its pieces are
// bytes, so one may be part of a character.
type tokenizer struct {
	ids     map[string]int64
	pieces  map[int64]string
	special map[int64]bool
	// ranks orders the pairs of pieces that merge. The lowest goes first.
	ranks map[[2]string]int
	// lonelyDigits makes each digit a word.
	lonelyDigits bool
}

// encode takes text as plain text, even where it spells a special token.
func (t *tokenizer) encode(text string) ([]int64, error) {
	var tokens []int64
	for _, word := range t.words(text) {
		for _, piece := range t.merge(word) {
			id, ok := t.ids[piece]
			if !ok {
				return nil, fmt.Errorf("the tokenizer has no token for %q", piece)
			}
			tokens = append(tokens, id)
		}
	}
	return tokens, nil
}

// encodeChat makes text the user's turn of a conversation, and begins the answer.
func (t *tokenizer) encodeChat(text string) ([]int64, error) {
	start, hasStart := t.ids["<|im_start|>"]
	end, hasEnd := t.ids["<|im_end|>"]
	if !hasStart || !hasEnd {
		return nil, errors.New("the tokenizer lacks ChatML's <|im_start|> and <|im_end|>")
	}
	question, err1 := t.encode("user\n" + text)
	gap, err2 := t.encode("\n")
	answer, err3 := t.encode("assistant\n")
	return slices.Concat([]int64{start}, question, []int64{end}, gap, []int64{start}, answer), errors.Join(err1, err2, err3)
}

const space = `\s\v\x{85}\p{Z}`

var (
	digitOrNot = regexp.MustCompile(`\pN|\PN+`)
	firstWord  = regexp.MustCompile(`^(?:'s|'t|'re|'ve|'m|'ll|'d| ?\pL+| ?\pN+| ?[^` + space + `\pL\pN]+|[` + space + `]+)`)
)

// words splits text where no merge may cross.
func (t *tokenizer) words(text string) (words []string) {
	parts := []string{text}
	if t.lonelyDigits {
		parts = digitOrNot.FindAllString(text, -1)
	}
	for _, rest := range parts {
		for rest != "" {
			word := firstWord.FindString(rest)
			// The last space of a run is left for the next word.
			if last, size := utf8.DecodeLastRuneInString(word); unicode.IsSpace(last) && size < len(word) && len(word) < len(rest) {
				word = word[:len(word)-size]
			}
			words, rest = append(words, word), rest[len(word):]
		}
	}
	return words
}

func (t *tokenizer) merge(word string) []string {
	pieces := make([]string, len(word))
	for i := range pieces {
		pieces[i] = word[i : i+1]
	}
	for {
		best, lowest := -1, math.MaxInt
		for i := range len(pieces) - 1 {
			if rank, ok := t.ranks[[2]string(pieces[i:])]; ok && rank < lowest {
				best, lowest = i, rank
			}
		}
		if best < 0 {
			return pieces
		}
		pieces = slices.Replace(pieces, best, best+2, strings.Join(pieces[best:best+2], ""))
	}
}
