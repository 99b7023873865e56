package subword

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/internal/text/spec"
	"github.com/tenon-runtime/tenon/host/internal/text/trie"
)

// bpe starts with a symbol for each character. It then merges neighbours: those of the
// lowest rank first, and of those the leftmost.
type bpe struct {
	*Model
	ranks        map[[2]int32]int32 // by the ids of two neighbours
	merged       []int32            // the id that each rank makes
	continuation trie.Node
	suffix       string

	fuseUnknown, byteFallback, ignoreMerges bool

	symbols []symbol
	queue   queue
}

// symbol is a token in a linked list. One that has been merged into its left neighbour has no length.
type symbol struct {
	id, rank       int32 // the rank is that of the merge with the next symbol, or -1
	previous, next int32 // distances
	length         int
}

func newBPE(m *Model, s spec.Model) (func() Cutter, error) {
	if s.Dropout != 0 {
		return nil, errors.New("dropout is not supported: it would give other ids on each call")
	}
	if len(s.Merges) > maxRanks {
		return nil, fmt.Errorf("there are %d merges, and the limit is %d", len(s.Merges), maxRanks)
	}
	shared := bpe{
		Model: m, ranks: make(map[[2]int32]int32, len(s.Merges)), merged: make([]int32, len(s.Merges)),
		continuation: trie.Walk(m.ids, trie.Root, m.Prefix), suffix: s.Suffix,
		fuseUnknown: s.FuseUnknown, byteFallback: s.ByteFallback, ignoreMerges: s.IgnoreMerges,
	}
	for rank, merge := range s.Merges {
		node := trie.Walk(m.ids, trie.Root, merge[0])
		left, right := m.ids.ID(node), m.ID(merge[1])
		both := m.ids.ID(trie.Walk(m.ids, node, merge[1][min(len(m.Prefix), len(merge[1])):]))
		if left < 0 || right < 0 || both < 0 {
			return nil, fmt.Errorf("the merge of %.40q and %.40q needs a piece that the vocab lacks", merge[0], merge[1])
		}
		shared.ranks[[2]int32{int32(left), int32(right)}], shared.merged[rank] = int32(rank), int32(both)
	}
	return func() Cutter { return new(shared).cut }, nil
}

func (b *bpe) cut(tokens []Token, word []byte) []Token {
	if b.ignoreMerges {
		if id := b.idOfWord(word); id >= 0 {
			return append(tokens, Token{id, 0, len(word)})
		}
	}
	b.spell(word)
	b.merge()
	// Offsets are sums of lengths, as in Hugging Face's tokenizers, though a character that was
	// dropped or a prefix that fell back to bytes shifts them.
	for i, start := 0, 0; i < len(b.symbols); i += int(b.symbols[i].next) {
		s := b.symbols[i]
		tokens = append(tokens, Token{int(s.id), min(start, len(word)-1), min(start+s.length, len(word))})
		start += s.length
	}
	return tokens
}

// spell makes the symbols of a word's characters.
func (b *bpe) spell(word []byte) {
	b.symbols = slices.Grow(b.symbols[:0], utf8.RuneCount(word))
	add := func(id, length int) {
		if length > 0 && id >= 0 { // with no unknown token, what is unknown is dropped
			b.symbols = append(b.symbols, symbol{id: int32(id), previous: 1, next: 1, length: length})
		}
	}
	unknown := 0 // the length of an unknown token that may yet grow
	for prefix, node := "", trie.Root; len(word) > 0; prefix, node = b.Prefix, b.continuation {
		_, size := utf8.DecodeRune(word)
		character, suffix := word[:size], ""
		if word = word[size:]; len(word) == 0 {
			suffix = b.suffix
		}
		if id := b.ids.ID(trie.Walk(b.ids, trie.Walk(b.ids, node, character), suffix)); id >= 0 {
			add(b.Unknown, unknown)
			add(id, size)
			unknown = 0
			continue
		}
		var buffer [16]byte
		piece := append(append(append(buffer[:0], prefix...), character...), suffix...)
		switch {
		case b.byteFallback && b.canSpell(piece):
			for _, c := range piece {
				add(b.bytes[c], 1)
			}
		case b.fuseUnknown:
			unknown += size
		default:
			add(b.Unknown, unknown)
			unknown = size
		}
	}
	add(b.Unknown, unknown)
}

func (b *bpe) merge() {
	b.queue.reset(len(b.symbols), len(b.merged))
	for i := range b.symbols {
		b.consider(i)
	}
	for k, ok := b.queue.pop(); ok; k, ok = b.queue.pop() {
		rank, i := k.rank(), k.position()
		s := &b.symbols[i]
		if s.length == 0 || s.rank != rank {
			continue // a merge beside it came first
		}
		right := &b.symbols[i+int(s.next)]
		s.id, s.length, s.next = b.merged[rank], s.length+right.length, s.next+right.next
		right.length = 0
		if next := i + int(s.next); next < len(b.symbols) {
			b.symbols[next].previous = s.next
		}
		if i > 0 {
			b.consider(i - int(s.previous))
		}
		b.consider(i)
	}
}

// consider queues the merge of a symbol with the next, if there is one.
func (b *bpe) consider(i int) {
	s := &b.symbols[i]
	s.rank = -1
	if next := i + int(s.next); next < len(b.symbols) {
		if rank, ok := b.ranks[[2]int32{s.id, b.symbols[next].id}]; ok {
			s.rank = rank
			b.queue.push(rank, i)
		}
	}
}
