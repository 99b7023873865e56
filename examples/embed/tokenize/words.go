package main

import (
	"iter"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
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
		case stripAccents && unicode.Is(unicode.Mn, r):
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
	return n.Clean && r != '\t' && r != '\n' && r != '\r' && (r == unicode.ReplacementChar || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co))
}

// isPunctuation counts ASCII's symbols too, such as $ and ^.
func isPunctuation(r rune) bool {
	return unicode.IsPunct(r) || r <= unicode.MaxASCII && unicode.IsSymbol(r)
}

// ideographs are the ranges that Hugging Face's tokenizers takes for Chinese.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1}, {Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1}, {Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}
