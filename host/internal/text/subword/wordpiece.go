package subword

import (
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/internal/text/trie"
)

// wordPiece takes the longest piece that fits, again and again. A word that is too long, or
// has a part that no piece fits, is one unknown token.
func wordPiece(m *Model, maxRunes int) func() Cutter {
	continuation := trie.Walk(m.ids, trie.Root, m.Prefix)
	cut := func(tokens []Token, word []byte) []Token {
		before, unknown := len(tokens), Token{m.Unknown, 0, len(word)}
		if len(word) > maxRunes && utf8.RuneCount(word) > maxRunes {
			return append(tokens, unknown)
		}
		for start, node := 0, trie.Root; start < len(word); node = continuation {
			id, length := m.ids.Longest(node, word[start:])
			if length == 0 {
				return append(tokens[:before], unknown)
			}
			tokens = append(tokens, Token{id, start, start + length})
			start += length
		}
		return tokens
	}
	return func() Cutter { return cut }
}

// wordLevel takes each word whole.
func wordLevel(m *Model) func() Cutter {
	cut := func(tokens []Token, word []byte) []Token {
		id := m.idOfWord(word)
		if id < 0 {
			id = m.Unknown
		}
		return append(tokens, Token{id, 0, len(word)})
	}
	return func() Cutter { return cut }
}
