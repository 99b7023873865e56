package segment

import (
	"cmp"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// normalForm decomposes by NFD or NFKD, and may compose again. Package norm supplies the data
// but cannot do the work: it keeps no offsets, and it breaks up a long run of marks.
func normalForm(decomposition norm.Form, composes bool) rewrite {
	return func(dst *Text, src Text) {
		var c cluster
		for at, done := 0, 0; done < len(src.Bytes); at = done {
			// An ASCII character stays as it is, unless a mark follows it.
			for at < len(src.Bytes) && src.Bytes[at] < utf8.RuneSelf {
				at++
			}
			if at == len(src.Bytes) {
				dst.add(src.Slice(done, at))
				return
			}
			at = max(at-1, done)
			dst.add(src.Slice(done, at))
			done = at + c.decompose(decomposition, src.Bytes[at:])
			if composes {
				c.compose()
			}
			c.edits = c.edits[:0]
			for _, p := range c.parts {
				c.edits = append(c.edits, p.edit)
			}
			dst.addEdits(src, at, c.edits)
		}
	}
}

// cluster is a character and those after it that may be reordered or composed with it.
type cluster struct {
	parts  []part
	edits  []edit
	buffer []byte
}

type part struct {
	edit
	class    uint8 // the canonical combining class
	attaches bool  // it may compose with an earlier character
}

// decompose reads the cluster that text starts with, and returns its length.
func (c *cluster) decompose(form norm.Form, text []byte) (length int) {
	c.parts = c.parts[:0]
	for length < len(text) {
		r, size := utf8.DecodeRune(text[length:])
		before := len(c.parts)
		c.add(form, r, text[length:length+size])
		if before > 0 && !c.parts[before].attaches {
			c.parts = c.parts[:before]
			break
		}
		length += size
	}
	for start, i := 0, 0; i <= len(c.parts); i++ {
		if i == len(c.parts) || c.parts[i].class == 0 {
			if i-start > 1 {
				slices.SortStableFunc(c.parts[start:i], func(a, b part) int { return cmp.Compare(a.class, b.class) })
			}
			start = i + 1
		}
	}
	return length
}

// add appends the parts of one character.
func (c *cluster) add(form norm.Form, r rune, encoded []byte) {
	properties := form.Properties(encoded)
	parts := properties.Decomposition()
	if r >= '가' && r <= '힣' { // Hangul has a rule in place of a table
		c.buffer = form.Append(c.buffer[:0], encoded...)
		parts = c.buffer
	}
	if parts == nil && properties.BoundaryBefore() || !unicode.Is(unicode9, r) {
		c.parts = append(c.parts, part{edit: edit{r, 1}})
		return
	}
	if parts == nil {
		parts = encoded
	}
	for takes := int32(1); len(parts) > 0; takes = 0 {
		r, size := utf8.DecodeRune(parts)
		properties := norm.NFC.Properties(parts)
		c.parts = append(c.parts, part{edit{r, takes}, properties.CCC(), !properties.BoundaryBefore()})
		parts = parts[size:]
	}
}

// compose joins each part to the last starter, unless a part between them blocks it.
func (c *cluster) compose() {
	kept, starter := c.parts[:0], -1
	for _, p := range c.parts {
		if last := len(kept) - 1; p.attaches && starter >= 0 && (last == starter || kept[last].class < p.class) {
			var pair [2 * utf8.UTFMax]byte
			c.buffer = norm.NFC.Append(c.buffer[:0], utf8.AppendRune(utf8.AppendRune(pair[:0], kept[starter].r), p.r)...)
			if r, size := utf8.DecodeRune(c.buffer); size == len(c.buffer) && unicode.Is(unicode9, r) {
				kept[starter].edit = edit{r, kept[starter].takes + p.takes}
				continue
			}
		}
		if p.class == 0 {
			starter = len(kept)
		}
		kept = append(kept, p)
	}
	c.parts = kept
}
