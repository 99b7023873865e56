package segment

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/internal/text/spec"
	"github.com/tenon-runtime/tenon/host/internal/text/trie"
)

// Added finds added tokens in a text: the leftmost, and of those the longest.
type Added struct {
	tokens []spec.AddedToken
	index  *trie.Trie
	starts [256]bool // the bytes that a token starts with
}

// NewAdded returns what finds the contents of some tokens.
func NewAdded(tokens []spec.AddedToken) (a *Added, err error) {
	size := 0
	for _, token := range tokens {
		size += len(token.Content)
	}
	a = &Added{tokens: tokens}
	if a.index, err = trie.New(size); err != nil {
		return nil, err
	}
	for i, token := range tokens {
		if token.Content != "" {
			a.index.Set(token.Content, i)
			a.starts[token.Content[0]] = true
		}
	}
	return a, nil
}

// Split gives each added token in a text to found, and each stretch between them to other. A special
// token for which plain reports true stays in its stretch.
func (a *Added) Split(text Text, plain func(token Text) bool, found func(id int, token Text), other func(Text)) {
	done, b := 0, text.Bytes
	spaceEnd := 0 // the end of the last run of spaces that was stripped on the right
	for i := 0; i < len(b); i++ {
		if !a.starts[b[i]] {
			continue
		}
		index, length := a.index.Longest(trie.Root, b[i:])
		if length == 0 {
			continue
		}
		token, start, end := &a.tokens[index], i, i+length
		i = end - 1
		if token.Special && plain(text.Slice(start, end)) || token.SingleWord && touchesWord(b, start, end) {
			continue
		}
		if token.StripLeft {
			start = done + len(bytes.TrimRightFunc(b[done:max(done, start)], unicode.IsSpace))
		}
		if token.StripRight {
			if end > spaceEnd {
				spaceEnd = end + leadingSpace(b[end:])
			}
			end = spaceEnd
		}
		if done < start {
			other(text.Slice(done, start))
		}
		if start < end {
			found(token.ID, text.Slice(start, end))
		}
		done = end
	}
	if done < len(b) {
		other(text.Slice(done, len(b)))
	}
}

func touchesWord(text []byte, start, end int) bool {
	before, _ := utf8.DecodeLastRune(text[:start])
	after, _ := utf8.DecodeRune(text[end:])
	return isWord(before) || isWord(after)
}
