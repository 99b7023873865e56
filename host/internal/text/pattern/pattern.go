// Package pattern finds the strings, characters and regular expressions at which a tokenizer
// splits or replaces. It takes valid UTF-8 and gives ranges of bytes. Packages segment and
// detokenize call it.
package pattern

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/tenon-runtime/tenon/host/internal/text/recent"
	"github.com/tenon-runtime/tenon/host/internal/text/spec"
)

// Range is the bytes of a text from Start up to End.
type Range struct{ Start, End int }

// Pattern appends its matches in a text, in order. It is safe for concurrent use.
type Pattern func(matches []Range, text []byte) []Range

// New compiles a pattern of tokenizer.json.
func New(p spec.Pattern) (Pattern, error) {
	switch {
	case p.Regex != nil:
		return Regex(*p.Regex)
	case p.String == nil:
		return nil, errors.New("the pattern is missing")
	case *p.String == "":
		return Regex("")
	}
	return Literal(*p.String), nil
}

// Literal matches a string that is not empty.
func Literal(s string) Pattern {
	literal := []byte(s)
	return func(matches []Range, text []byte) []Range {
		for end := 0; ; {
			i := bytes.Index(text[end:], literal)
			if i < 0 {
				return matches
			}
			end += i + len(literal)
			matches = append(matches, Range{end - len(literal), end})
		}
	}
}

// Runes matches each character of a class by itself.
func Runes(in func(rune) bool) Pattern {
	return func(matches []Range, text []byte) []Range {
		for i := 0; i < len(text); {
			r, size := utf8.DecodeRune(text[i:])
			if in(r) {
				matches = append(matches, Range{i, i + size})
			}
			i += size
		}
		return matches
	}
}

// Regex compiles a regular expression in Oniguruma's syntax. Go's regexp cannot serve, because
// most tokenizers' expressions look ahead.
func Regex(expression string) (Pattern, error) {
	translated, err := translate(expression)
	if err != nil {
		return nil, fmt.Errorf("the Regex %q: %w", expression, err)
	}
	re, err := regexp2.Compile(translated, regexp2.Multiline, regexp2.OptionMaxBacktrackingStackSize(-1))
	if err != nil {
		return nil, fmt.Errorf("the Regex %q: %w", expression, err)
	}
	return func(matches []Range, text []byte) []Range {
		if len(text) == 0 {
			return matches
		}
		runes := bytes.Runes(text)
		for i, r := range runes {
			runes[i] = recent.StandIn(r)
		}
		at, offset, previousEnd := 0, 0, -1
		offsetOf := func(index int) int {
			for ; at < index; at++ {
				_, size := utf8.DecodeRune(text[offset:])
				offset += size
			}
			return offset
		}
		// With no limit on its time or its stack, matching cannot fail.
		_ = re.FindRunesMatches(runes, 0, func(m regexp2.MatchView) bool {
			start, length, _ := m.GroupRange(0)
			if length > 0 || start != previousEnd {
				matches = append(matches, Range{offsetOf(start), offsetOf(start + length)})
			}
			previousEnd = start + length
			return true
		})
		return matches
	}, nil
}
