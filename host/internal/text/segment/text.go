// Package segment turns a text into words, and knows for each byte where it came from. It finds
// added tokens, normalises and pre-tokenizes, by the stages that package spec describes.
// Package tokenizer calls it, and gives the words to a subword model.
//
// Where an offset is a matter of choice, as for a character that a normaliser inserts, the choice
// is that of Hugging Face's tokenizers.
package segment

import (
	"slices"
	"unicode/utf8"
)

// Text is valid UTF-8, with the span of the original text that each byte came from.
type Text struct {
	Bytes []byte
	spans []span
}

type span struct{ start, end uint32 }

// Set makes t a copy of an original text. A byte that is not UTF-8 becomes U+FFFD.
func (t *Text) Set(original string) {
	t.reset(len(original))
	for i := 0; i < len(original); {
		r, size := utf8.DecodeRuneInString(original[i:])
		t.addRune(r, span{uint32(i), uint32(i + size)})
		i += size
	}
}

// Origin returns the bytes of the original text that the bytes from start up to end came from.
func (t Text) Origin(start, end int) (int, int) {
	return int(t.spans[start].start), int(t.spans[end-1].end)
}

// Slice returns the bytes from start up to end.
func (t Text) Slice(start, end int) Text { return Text{t.Bytes[start:end], t.spans[start:end]} }

// reset empties t and makes room for so many bytes.
func (t *Text) reset(size int) {
	t.Bytes, t.spans = slices.Grow(t.Bytes[:0], size), slices.Grow(t.spans[:0], size)
}

func (t *Text) add(other Text) {
	t.Bytes, t.spans = append(t.Bytes, other.Bytes...), append(t.spans, other.spans...)
}

func (t *Text) addRune(r rune, from span) {
	t.Bytes = utf8.AppendRune(t.Bytes, r)
	for len(t.spans) < len(t.Bytes) {
		t.spans = append(t.spans, from)
	}
}

func (t *Text) addString(s string, from span) {
	t.Bytes = append(t.Bytes, s...)
	for range len(s) {
		t.spans = append(t.spans, from)
	}
}

// before returns the span that text gets if it is inserted at a byte: that of the byte before.
func (t Text) before(i int) span {
	if i == 0 {
		return span{t.spans[0].start, t.spans[0].start}
	}
	return t.spans[i-1]
}

// edit is one character of a rewritten text. It takes the place of the next so many characters
// of the source, and the span of the first. One that takes none is an insertion.
type edit struct {
	r     rune
	takes int32
}

// addEdits adds what edits make of src, from a byte on, and returns the byte that they get to.
func (t *Text) addEdits(src Text, at int, edits []edit) int {
	for _, e := range edits {
		if e.takes == 0 || at == len(src.Bytes) {
			t.addRune(e.r, src.before(at))
			continue
		}
		t.addRune(e.r, src.spans[at])
		for range e.takes {
			_, size := utf8.DecodeRune(src.Bytes[at:])
			at += size
		}
	}
	return at
}
