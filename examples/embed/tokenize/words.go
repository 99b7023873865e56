package main

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/rangetable"
)

// normalizer is BERT's preparation of text.
type normalizer struct {
	Type         string
	Clean        bool  `json:"clean_text"`
	SplitChinese bool  `json:"handle_chinese_chars"`
	StripAccents *bool `json:"strip_accents"` // by default, the same as Lowercase
	Lowercase    bool
}

// words normalises text, and splits it at spaces and around punctuation. It goes a field
// at a time, so that the end of an over-long text is never looked at.
func (n normalizer) words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) && !n.drops(r) }) {
			for word := range strings.FieldsSeq(n.normalize(field)) {
				if !yield(word) {
					return
				}
			}
		}
	}
}

// normalize also puts spaces around whatever is a word by itself.
func (n normalizer) normalize(field string) string {
	field = strings.Map(func(r rune) rune {
		if n.drops(r) {
			return -1
		}
		return r
	}, field)
	stripAccents := n.StripAccents == nil && n.Lowercase || n.StripAccents != nil && *n.StripAccents
	if stripAccents {
		field = norm.NFD.String(field)
	}
	var out strings.Builder
	for _, r := range field {
		switch {
		case stripAccents && is(r, unicode.Mn):
		case isPunctuation(r), n.SplitChinese && unicode.Is(ideographs, r):
			out.WriteString(" " + string(r) + " ")
		case n.Lowercase && r == 'İ': // the one letter whose lower case is two
			out.WriteString("i\u0307")
		case n.Lowercase:
			out.WriteRune(unicode.ToLower(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (n normalizer) drops(r rune) bool {
	return n.Clean && r != '\t' && r != '\n' && r != '\r' && (r == unicode.ReplacementChar || is(r, unicode.Cc, unicode.Cf, unicode.Co))
}

// isPunctuation counts ASCII's symbols too, such as $ and ^.
func isPunctuation(r rune) bool {
	return is(r, unicode.P) || r <= unicode.MaxASCII && unicode.IsSymbol(r)
}

// is reports whether r was in one of the categories in Unicode 8, which Hugging Face's
// tokenizers goes by.
func is(r rune, categories ...*unicode.RangeTable) bool {
	if former, ok := moved[r]; ok {
		return slices.Contains(categories, former)
	}
	return unicode.In(r, categories...) && unicode.Is(unicode8, r)
}

var unicode8 = rangetable.Assigned("8.0.0")

// moved has the former category of each character whose change since then would matter.
var moved = map[rune]*unicode.RangeTable{
	0x166D: unicode.P, 0x1734: unicode.Mn, 0x1885: unicode.L, 0x1886: unicode.L, 0xA9BD: unicode.Mc, 0x111C9: unicode.P,
}

// ideographs are the ranges that Hugging Face's tokenizers takes for Chinese.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1}, {Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1}, {Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}
