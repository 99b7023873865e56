package segment

import (
	"unicode"
	"unicode/utf8"
)

// splitScripts splits where the script changes. A character of no script joins the part before it,
// and is dropped if there is none.
func splitScripts(next func(Text)) func(Text) {
	known := map[rune]*unicode.RangeTable{}
	return func(text Text) {
		var current *unicode.RangeTable
		start := 0
		for i := 0; i < len(text.Bytes); {
			r, size := utf8.DecodeRune(text.Bytes[i:])
			script, ok := known[r]
			if !ok {
				script = scriptOf(r)
				known[r] = script
			}
			if script != nil && script != current {
				if current != nil {
					next(text.Slice(start, i))
				}
				current, start = script, i
			}
			i += size
		}
		if current != nil {
			next(text.Slice(start, len(text.Bytes)))
		}
	}
}

// scriptOf takes Japanese for one script, as SentencePiece does.
func scriptOf(r rune) *unicode.RangeTable {
	if r == ' ' || !unicode.Is(unicode9, r) {
		return nil
	}
	if r == 'ー' || unicode.In(r, unicode.Hiragana, unicode.Katakana) {
		return unicode.Han
	}
	for _, script := range unicode.Scripts {
		if unicode.Is(script, r) {
			return script
		}
	}
	return nil
}
