// Package subword cuts a word into the pieces of a vocabulary, by WordPiece, BPE or Unigram.
// It takes a model's description from package spec. Package tokenizer calls it for each word.
package subword

import (
	"fmt"

	"github.com/tenon-runtime/tenon/host/internal/text/spec"
	"github.com/tenon-runtime/tenon/host/internal/text/trie"
)

// Token is a piece of a word, and the bytes of the word that it stands for.
type Token struct{ ID, Start, End int }

// Cutter appends the tokens of a word that is not empty. It keeps buffers, so it serves one
// goroutine at a time.
type Cutter func(tokens []Token, word []byte) []Token

// Model is a vocabulary, and a way to cut words into it. It does not change once it is made.
type Model struct {
	Size      int    // the number of pieces
	Unknown   int    // the id of what the vocabulary lacks, or -1
	Prefix    string // what marks a piece that continues a word
	Verbatim  bool   // the piece of an unknown token is the text that it stands for
	NewCutter func() Cutter

	ids    *trie.Trie
	pieces []string
	bytes  [256]int // the ids of <0x00> to <0xFF>, or -1
}

// maxUnusedIDs bounds the memory that a file can claim with one large id.
const maxUnusedIDs = 1 << 18

// New builds a model. If words can hold only the characters of an alphabet, as after a
// byte-level stage, and the vocabulary has them all, it needs no unknown token.
func New(s spec.Model, alphabet []rune) (*Model, error) {
	m, err := newVocabulary(s.Vocabulary.Entries)
	if err != nil {
		return nil, err
	}
	if s.Vocabulary.Scored != (s.Type == "Unigram") {
		return nil, fmt.Errorf("the vocab is not of the form that %q takes", s.Type)
	}
	m.Unknown = -1
	if s.Unknown != nil {
		m.Unknown = m.ID(*s.Unknown)
	}
	switch s.Type {
	case "WordPiece":
		m.Prefix = spec.Or(s.Prefix, "##")
		m.NewCutter = wordPiece(m, spec.Or(s.MaxWordRunes, 100))
	case "WordLevel":
		m.NewCutter = wordLevel(m)
	case "BPE":
		m.Prefix = spec.Or(s.Prefix, "")
		m.NewCutter, err = newBPE(m, s)
		if s.Unknown == nil || m.covers(alphabet) && m.Prefix == "" && s.Suffix == "" || s.ByteFallback && m.hasAllBytes() {
			return m, err
		}
	case "Unigram":
		m.Size, m.Verbatim = len(m.pieces), true
		m.NewCutter, err = newUnigram(m, s)
		if m.covers(alphabet) {
			return m, err
		}
	default:
		return nil, fmt.Errorf("the type %q is not supported", s.Type)
	}
	if err == nil && m.Unknown < 0 {
		err = fmt.Errorf("the vocab lacks the unknown token %q", spec.Or(s.Unknown, "unk_id"))
	}
	return m, err
}

func newVocabulary(entries []spec.Entry) (m *Model, err error) {
	bytes, last := 0, -1
	for _, e := range entries {
		if e.ID < 0 || e.ID > len(entries)+maxUnusedIDs {
			return nil, fmt.Errorf("%.40q has the id %d in a vocab of %d", e.Piece, e.ID, len(entries))
		}
		bytes, last = bytes+len(e.Piece), max(last, e.ID)
	}
	m = &Model{pieces: make([]string, last+1)}
	if m.ids, err = trie.New(bytes); err != nil {
		return nil, err
	}
	for _, e := range entries {
		if m.pieces[e.ID] = e.Piece; m.ids.Set(e.Piece, e.ID) {
			m.Size++
		}
	}
	for b := range m.bytes {
		m.bytes[b] = m.ID(fmt.Sprintf("<0x%02X>", b))
	}
	return m, nil
}

// ID returns the id of a piece, or -1.
func (m *Model) ID(piece string) int { return m.ids.ID(trie.Walk(m.ids, trie.Root, piece)) }

func (m *Model) idOfWord(word []byte) int { return m.ids.ID(trie.Walk(m.ids, trie.Root, word)) }

// Piece returns the piece that has an id.
func (m *Model) Piece(id int) (string, bool) {
	if id < 0 || id >= len(m.pieces) {
		return "", false
	}
	return m.pieces[id], m.pieces[id] != "" || m.ID("") == id
}

func (m *Model) covers(alphabet []rune) bool {
	for _, r := range alphabet {
		if m.ID(string(r)) < 0 {
			return false
		}
	}
	return len(alphabet) > 0
}

func (m *Model) hasAllBytes() bool {
	for _, id := range m.bytes {
		if id < 0 {
			return false
		}
	}
	return true
}

// canSpell reports whether each byte of text has a token.
func (m *Model) canSpell(text []byte) bool {
	for _, b := range text {
		if m.bytes[b] < 0 {
			return false
		}
	}
	return true
}
