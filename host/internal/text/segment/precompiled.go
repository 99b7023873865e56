package segment

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// charsMap is SentencePiece's table of replacements: a double-array trie, whose values are
// places in a block of strings that each end in NUL.
type charsMap struct {
	units        []uint32
	replacements []byte
}

// maxGrapheme is the length of the longest grapheme that is looked up whole.
const maxGrapheme = 5

func precompiled(table []byte) (rewrite, error) {
	if len(table) == 0 {
		return (*Text).add, nil
	}
	invalid := errors.New("the precompiled_charsmap is damaged")
	if len(table) < 4 || uint64(binary.LittleEndian.Uint32(table)) > uint64(len(table)-4) {
		return nil, invalid
	}
	m := charsMap{units: make([]uint32, binary.LittleEndian.Uint32(table)/4)}
	for i := range m.units {
		m.units[i] = binary.LittleEndian.Uint32(table[4+4*i:])
	}
	if m.replacements = table[4+4*len(m.units):]; !utf8.Valid(m.replacements) {
		return nil, invalid
	}
	return m.rewrite, nil
}

func (m charsMap) rewrite(dst *Text, src Text) {
	edits := make([]edit, 0, len(src.Bytes))
	for clusters := graphemes.FromBytes(src.Bytes); clusters.Next(); {
		grapheme := clusters.Value()
		if to, ok := m.lookUp(grapheme); ok && len(grapheme) <= maxGrapheme {
			edits = appendReplacement(edits, utf8.RuneCount(grapheme), to)
			continue
		}
		for rest := grapheme; len(rest) > 0; {
			r, size := utf8.DecodeRune(rest)
			if size == len(grapheme) { // it has been looked up
				edits = append(edits, edit{r, 1})
			} else if to, ok := m.lookUp(rest[:size]); ok {
				edits = appendReplacement(edits, 1, to)
			} else {
				edits = append(edits, edit{r, 1})
			}
			rest = rest[size:]
		}
	}
	dst.addEdits(src, 0, edits)
}

// appendReplacement pairs new characters with old ones in order. The last edit takes any old ones
// that are left. At the start of a text there may be none, and then all later offsets are early,
// as they are in Hugging Face's tokenizers.
func appendReplacement(edits []edit, old int, to []byte) []edit {
	for _, r := range string(to) {
		takes := min(old, 1)
		edits, old = append(edits, edit{r, int32(takes)}), old-takes
	}
	if len(edits) > 0 {
		edits[len(edits)-1].takes += int32(old)
	}
	return edits
}

// lookUp returns the replacement of the shortest start of key that has one.
func (m charsMap) lookUp(key []byte) ([]byte, bool) {
	const leaf, hasLeaf = 1 << 31, 1 << 8
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit >> 9 & 1 * 8) }
	node := offset(m.unit(0))
	for _, b := range key {
		node ^= uint32(b)
		unit := m.unit(node)
		if b == 0 || unit&(leaf|0xFF) != uint32(b) {
			break
		}
		if node ^= offset(unit); unit&hasLeaf != 0 {
			start := min(int(m.unit(node)&^leaf), len(m.replacements))
			to, _, _ := bytes.Cut(m.replacements[start:], []byte{0})
			return to, true
		}
	}
	return nil, false
}

func (m charsMap) unit(i uint32) uint32 {
	if i >= uint32(len(m.units)) {
		return 0
	}
	return m.units[i]
}
