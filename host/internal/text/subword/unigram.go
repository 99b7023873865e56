package subword

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/internal/text/spec"
	"github.com/tenon-runtime/tenon/host/internal/text/trie"
)

// unknownPenalty is how far an unknown character scores below the worst piece.
const unknownPenalty = 10

// unigram finds the pieces whose scores have the greatest sum.
type unigram struct {
	*Model
	scores       []float64
	unknownScore float64
	byteFallback bool

	best []path // by the byte at which it ends
}

// path is the best way to cut the start of a word, known by its last piece.
type path struct {
	score      float64
	id, length int32
}

func newUnigram(m *Model, s spec.Model) (func() Cutter, error) {
	if m.Unknown = spec.Or(s.UnknownID, -1); m.Unknown < -1 || m.Unknown >= m.Size {
		return nil, fmt.Errorf("unk_id is %d in a vocab of %d", m.Unknown, m.Size)
	}
	scores, worst := make([]float64, m.Size), math.Inf(1)
	for _, e := range s.Vocabulary.Entries {
		scores[e.ID], worst = e.Score, min(worst, e.Score)
	}
	return func() Cutter {
		return (&unigram{Model: m, scores: scores, unknownScore: worst - unknownPenalty, byteFallback: s.ByteFallback}).cut
	}, nil
}

func (u *unigram) cut(tokens []Token, word []byte) []Token {
	u.search(word)
	before := len(tokens)
	for end := len(word); end > 0; {
		id, start := int(u.best[end].id), end-int(u.best[end].length)
		if id == u.Unknown { // a run of unknown characters is one token
			for start > 0 && int(u.best[start].id) == u.Unknown {
				start -= int(u.best[start].length)
			}
			id = u.idOfWord(word[start:end])
		}
		switch {
		case id >= 0:
			tokens = append(tokens, Token{id, start, end})
		case u.byteFallback && u.canSpell(word[start:end]):
			for _, b := range slices.Backward(word[start:end]) {
				tokens = append(tokens, Token{u.bytes[b], start, end})
			}
		default:
			tokens = append(tokens, Token{u.Unknown, start, end})
		}
		end = start
	}
	slices.Reverse(tokens[before:])
	return tokens
}

// search fills best, by Viterbi's algorithm.
func (u *unigram) search(word []byte) {
	u.best = append(u.best[:0], make([]path, len(word)+1)...)
	offer := func(start, length, id int, score float64) {
		score += u.best[start].score
		if best := &u.best[start+length]; best.length == 0 || score > best.score {
			*best = path{score, int32(id), int32(length)}
		}
	}
	for start := 0; start < len(word); {
		_, size := utf8.DecodeRune(word[start:])
		known := false
		for length, node := 1, trie.Root; start+length <= len(word) && node != trie.None; length++ {
			node = u.ids.Step(node, word[start+length-1])
			if id := u.ids.ID(node); id >= 0 {
				offer(start, length, id, u.scores[id])
				known = known || length == size
			}
		}
		if !known {
			offer(start, size, u.Unknown, u.unknownScore)
		}
		start += size
	}
}
