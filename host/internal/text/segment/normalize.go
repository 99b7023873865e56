package segment

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tenon-runtime/tenon/host/internal/text/pattern"
	"github.com/tenon-runtime/tenon/host/internal/text/recent"
	"github.com/tenon-runtime/tenon/host/internal/text/spec"
)

// Normalizer is the steps that prepare a text for splitting.
type Normalizer []rewrite

// rewrite adds to dst what it makes of src, which is not empty.
type rewrite func(dst *Text, src Text)

// Apply returns the normalised text, which lies in text or in one of the buffers.
func (n Normalizer) Apply(text Text, buffers *[2]Text) Text {
	for i, step := range n {
		if len(text.Bytes) == 0 {
			break
		}
		dst := &buffers[i%2]
		dst.reset(len(text.Bytes))
		step(dst, text)
		text = *dst
	}
	return text
}

// NewNormalizer builds the normalizer of tokenizer.json.
func NewNormalizer(stages spec.Stages) (n Normalizer, err error) {
	for _, s := range stages {
		var step rewrite
		switch s.Type {
		case "BertNormalizer":
			n = append(n, bertNormalizer(s)...)
			continue
		case "NFD":
			step = normalForm(norm.NFD, false)
		case "NFKD":
			step = normalForm(norm.NFKD, false)
		case "NFC":
			step = normalForm(norm.NFD, true)
		case "NFKC":
			step = normalForm(norm.NFKD, true)
		case "Lowercase":
			step = Lowercase
		case "StripAccents":
			step = remove(isMark)
		case "Nmt":
			step = mapRunes(cleanNMT)
		case "ByteLevel":
			step = spellBytes
		case "Strip":
			step = strip(s.StripLeft, s.StripRight)
		case "Prepend":
			step = prepend(s.Prepend)
		case "Replace":
			var p pattern.Pattern
			p, err = pattern.New(s.Pattern)
			step = replace(p, s.Content)
		case "Precompiled":
			step, err = precompiled(s.CharsMap)
		default:
			return nil, fmt.Errorf("the type %q is not supported", s.Type)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.Type, err)
		}
		n = append(n, step)
	}
	return n, nil
}

func bertNormalizer(s spec.Stage) (n Normalizer) {
	if spec.Or(s.CleanText, true) {
		n = append(n, mapRunes(cleanBERT))
	}
	if spec.Or(s.SplitChinese, true) {
		n = append(n, spaceChinese)
	}
	lowercase := spec.Or(s.Lowercase, true)
	if spec.Or(s.StripAccents, lowercase) {
		n = append(n, normalForm(norm.NFD, false), remove(isNonspacingMark))
	}
	if lowercase {
		n = append(n, Lowercase)
	}
	return n
}

// dropped is what a mapping of characters returns to remove one.
const dropped = -1

// mapRunes changes characters one for one. It copies each run that stays the same at once.
func mapRunes(mapping func(rune) rune) rewrite {
	var ascii [utf8.RuneSelf]rune
	for r := range rune(utf8.RuneSelf) {
		ascii[r] = mapping(r)
	}
	return func(dst *Text, src Text) {
		copied := 0
		for i := 0; i < len(src.Bytes); {
			r, size := utf8.DecodeRune(src.Bytes[i:])
			var to rune
			if r < utf8.RuneSelf {
				to = ascii[r]
			} else {
				to = mapping(r)
			}
			if to != r {
				dst.add(src.Slice(copied, i))
				if copied = i + size; to != dropped {
					dst.addRune(to, src.spans[i])
				}
			}
			i += size
		}
		dst.add(src.Slice(copied, len(src.Bytes)))
	}
}

func remove(class func(rune) bool) rewrite {
	return mapRunes(func(r rune) rune {
		if class(r) {
			return dropped
		}
		return r
	})
}

func cleanBERT(r rune) rune {
	switch {
	case r == utf8.RuneError, isControl(r):
		return dropped
	case unicode.IsSpace(r):
		return ' '
	}
	return r
}

func cleanNMT(r rune) rune {
	switch r {
	case '\t', '\n', '\f', '\r', 0x1680, 0x200B, 0x200C, 0x200D, 0x200E, 0x200F, 0x2028, 0x2029, '▁', 0xFEFF, utf8.RuneError:
		return ' '
	}
	if r > 0 && r < ' ' || r == 0x7F || r == 0x8F || r == 0x9F {
		return dropped
	}
	return r
}

func spaceChinese(dst *Text, src Text) {
	copied := 0
	for i := 0; i < len(src.Bytes); {
		r, size := utf8.DecodeRune(src.Bytes[i:])
		if isChinese(r) {
			dst.add(src.Slice(copied, i))
			for _, r := range [...]rune{' ', r, ' '} {
				dst.addRune(r, src.spans[i])
			}
			copied = i + size
		}
		i += size
	}
	dst.add(src.Slice(copied, len(src.Bytes)))
}

var toLower = mapRunes(recent.ToLower)

// Lowercase is the step that puts each letter in lower case, whatever stands beside it.
func Lowercase(dst *Text, src Text) {
	const dotted = "İ" // the one letter whose lower case is two characters
	for {
		i := bytes.Index(src.Bytes, []byte(dotted))
		if i < 0 {
			toLower(dst, src)
			return
		}
		toLower(dst, src.Slice(0, i))
		dst.addString("i\u0307", src.spans[i])
		src = src.Slice(i+len(dotted), len(src.Bytes))
	}
}

func spellBytes(dst *Text, src Text) {
	for i, b := range src.Bytes {
		dst.addRune(ByteAlphabet[b], src.spans[i])
	}
}

func strip(left, right bool) rewrite {
	return func(dst *Text, src Text) {
		if left {
			src = src.Slice(leadingSpace(src.Bytes), len(src.Bytes))
		}
		if right {
			src = src.Slice(0, len(bytes.TrimRightFunc(src.Bytes, unicode.IsSpace)))
		}
		dst.add(src)
	}
}

func leadingSpace(text []byte) int { return len(text) - len(bytes.TrimLeftFunc(text, unicode.IsSpace)) }

func prepend(prefix string) rewrite {
	return func(dst *Text, src Text) {
		dst.addString(prefix, src.spans[0])
		dst.add(src)
	}
}

func replace(p pattern.Pattern, content string) rewrite {
	return func(dst *Text, src Text) {
		copied := 0
		for _, match := range p(nil, src.Bytes) {
			dst.add(src.Slice(copied, match.Start))
			dst.addString(content, src.before(match.End))
			copied = match.End
		}
		dst.add(src.Slice(copied, len(src.Bytes)))
	}
}
