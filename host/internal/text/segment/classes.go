package segment

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"

	"github.com/tenon-runtime/tenon/host/internal/text/recent"
)

// Hugging Face's tokenizers takes its categories from Unicode 8, and its normal forms and scripts
// from Unicode 9. Models were trained so, and to them later characters are in no class.
var (
	unicode8 = rangetable.Assigned("8.0.0")
	unicode9 = rangetable.Assigned("9.0.0")
)

func isControl(r rune) bool {
	if r < 0xAD {
		return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r'
	}
	return unicode.Is(unicode.Co, r) || unicode.Is(unicode.Cf, r) && unicode.Is(unicode8, r)
}

// isPunctuation counts ASCII's symbols too, such as $ and ^.
func isPunctuation(r rune) bool {
	switch {
	case r < utf8.RuneSelf:
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	case r == 0x166D, r == 0x111C9: // they have changed category since
		return true
	}
	return unicode.IsPunct(r) && unicode.Is(unicode8, r)
}

func isNonspacingMark(r rune) bool {
	switch r { // these have changed category since
	case 0x1734, 0x1171E:
		return true
	case 0x1885, 0x1886, 0xA9BD, 0x111C9:
		return false
	}
	return r >= 0x300 && unicode.Is(unicode.Mn, r) && unicode.Is(unicode8, r)
}

func isMark(r rune) bool {
	switch r { // these have changed category since
	case 0x1CF2, 0x1CF3:
		return true
	case 0x111C9:
		return false
	}
	return r >= 0x300 && unicode.IsMark(r) && unicode.Is(unicode9, r)
}

// isWord is \w, as Unicode defines it.
func isWord(r rune) bool {
	r = recent.StandIn(r)
	return unicode.IsLetter(r) || unicode.In(r, unicode.Nd, unicode.Pc, unicode.M, unicode.Nl, unicode.Other_Alphabetic, unicode.Join_Control)
}

func isChinese(r rune) bool { return r >= 0x3400 && unicode.Is(ideographs, r) }

// ideographs are the ranges that BERT's normaliser takes for Chinese.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1}, {Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1}, {Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

// ByteAlphabet has the printable character that stands for each byte in a byte-level vocabulary.
var ByteAlphabet = func() (alphabet [256]rune) {
	spare := rune(256)
	for b := range rune(256) {
		if alphabet[b] = b; b == ' ' || !unicode.IsPrint(b) {
			alphabet[b] = spare
			spare++
		}
	}
	return alphabet
}()
