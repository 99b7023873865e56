package segment

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/internal/text/pattern"
	"github.com/tenon-runtime/tenon/host/internal/text/recent"
	"github.com/tenon-runtime/tenon/host/internal/text/spec"
)

// PreTokenizer is the steps that split a text into words.
type PreTokenizer []splitter

// splitter returns a function that splits a text and gives each part to next. No text and no part
// is empty. The function has buffers of its own, and a part is valid only until next returns.
type splitter func(next func(Text)) func(Text)

// Into returns a function that gives each word of a text to word. It serves one goroutine at a time.
func (p PreTokenizer) Into(word func(Text)) func(Text) {
	for _, step := range slices.Backward(p) {
		word = step(word)
	}
	return word
}

// NewPreTokenizer builds the pre_tokenizer of tokenizer.json.
func NewPreTokenizer(stages spec.Stages) (p PreTokenizer, err error) {
	for _, s := range stages {
		steps, err := newSplitters(s)
		if err != nil {
			return nil, fmt.Errorf("%.40q: %w", s.Type, err)
		}
		p = append(p, steps...)
	}
	return p, nil
}

func newSplitters(s spec.Stage) ([]splitter, error) {
	switch s.Type {
	case "BertPreTokenizer":
		return []splitter{splitAt(pattern.Runes(unicode.IsSpace), removed, false), splitAt(pattern.Runes(isPunctuation), isolated, false)}, nil
	case "WhitespaceSplit":
		return []splitter{splitAt(pattern.Runes(unicode.IsSpace), removed, false)}, nil
	case "Whitespace":
		return []splitter{splitAt(pattern.Runes(unicode.IsSpace), removed, false), splitAt(pattern.Runes(isWord), contiguous, false)}, nil
	case "Digits":
		if s.IndividualDigits {
			return []splitter{splitAt(pattern.Runes(recent.IsNumber), isolated, false)}, nil
		}
		return []splitter{splitAt(pattern.Runes(recent.IsNumber), contiguous, false)}, nil
	case "CharDelimiterSplit":
		if utf8.RuneCountInString(s.Delimiter) != 1 {
			return nil, errors.New("the delimiter is not one character")
		}
		return []splitter{splitAt(pattern.Literal(s.Delimiter), removed, false)}, nil
	case "Punctuation":
		b, err := parseBehavior(cmp.Or(s.Behavior, "Isolated"))
		return []splitter{splitAt(pattern.Runes(isPunctuation), b, false)}, err
	case "Split":
		b, err := parseBehavior(s.Behavior)
		if err != nil {
			return nil, err
		}
		p, err := pattern.New(s.Pattern)
		return []splitter{splitAt(p, b, s.Invert)}, err
	case "FixedLength":
		if spec.Or(s.Length, 5) < 1 {
			return nil, errors.New("the length is less than 1")
		}
		return []splitter{fixedLength(spec.Or(s.Length, 5))}, nil
	case "UnicodeScripts":
		return []splitter{splitScripts}, nil
	case "ByteLevel":
		return byteLevel(s)
	case "Metaspace":
		return metaspace(s)
	}
	return nil, errors.New("the type is not supported")
}

// behavior says what becomes of the match at which a text is split.
type behavior int

const (
	removed behavior = iota
	isolated
	mergedWithPrevious
	mergedWithNext
	contiguous
)

func parseBehavior(name string) (behavior, error) {
	i := slices.Index([]string{"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"}, name)
	if i < 0 {
		return 0, fmt.Errorf("the behavior %q is not supported", name)
	}
	return behavior(i), nil
}

// joins reports whether two neighbours stay in one part, given which of them are matches.
func (b behavior) joins(left, right bool) bool {
	return b == contiguous && left == right || b == mergedWithPrevious && !left && right || b == mergedWithNext && left && !right
}

// splitAt splits at the matches of a pattern or, if invert is set, at what lies between them.
func splitAt(p pattern.Pattern, b behavior, invert bool) splitter {
	return func(next func(Text)) func(Text) {
		var matches []pattern.Range
		return func(text Text) {
			start, end, wasMatch := 0, 0, false // the part so far
			flush := func() {
				if start < end && (b != removed || !wasMatch) {
					next(text.Slice(start, end))
				}
				start = end
			}
			extend := func(to int, isMatch bool) {
				if !b.joins(wasMatch, isMatch) {
					flush()
				}
				end, wasMatch = to, isMatch
			}
			matches = p(matches[:0], text.Bytes)
			for _, match := range matches {
				if end < match.Start {
					extend(match.Start, invert)
				}
				extend(match.End, !invert)
			}
			if end < len(text.Bytes) {
				extend(len(text.Bytes), invert)
			}
			flush()
		}
	}
}

// rewriting changes each part, and splits none.
func rewriting(step rewrite) splitter {
	return func(next func(Text)) func(Text) {
		var buffer Text
		return func(text Text) {
			buffer.reset(len(text.Bytes))
			step(&buffer, text)
			next(buffer)
		}
	}
}

func fixedLength(runes int) splitter {
	return func(next func(Text)) func(Text) {
		return func(text Text) {
			for start, end := 0, 0; start < len(text.Bytes); start = end {
				for n := 0; n < runes && end < len(text.Bytes); n++ {
					_, size := utf8.DecodeRune(text.Bytes[end:])
					end += size
				}
				next(text.Slice(start, end))
			}
		}
	}
}

// gpt2Words is the expression by which ByteLevel splits.
const gpt2Words = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

func byteLevel(s spec.Stage) (steps []splitter, err error) {
	if spec.Or(s.AddPrefixSpace, true) {
		steps = append(steps, rewriting(func(dst *Text, src Text) {
			if src.Bytes[0] != ' ' {
				dst.addRune(' ', src.spans[0])
			}
			dst.add(src)
		}))
	}
	if spec.Or(s.UseRegex, true) {
		words, err := pattern.Regex(gpt2Words)
		if err != nil {
			return nil, err
		}
		steps = append(steps, splitAt(words, isolated, false))
	}
	return append(steps, rewriting(spellBytes)), nil
}

func metaspace(s spec.Stage) ([]splitter, error) {
	scheme, err := s.Scheme()
	if err != nil {
		return nil, err
	}
	mark, size := utf8.DecodeRuneInString(s.Replacement)
	if size == 0 || size < len(s.Replacement) {
		return nil, errors.New("the replacement is not one character")
	}
	markSpaces := mapRunes(func(r rune) rune {
		if r == ' ' {
			return mark
		}
		return r
	})
	steps := []splitter{rewriting(func(dst *Text, src Text) {
		first, _ := utf8.DecodeRune(src.Bytes)
		if first != ' ' && first != mark && (scheme == "always" || scheme == "first" && src.spans[0].start == 0) {
			dst.addRune(mark, src.spans[0])
		}
		markSpaces(dst, src)
	})}
	if spec.Or(s.Split, true) {
		steps = append(steps, splitAt(pattern.Literal(s.Replacement), mergedWithNext, false))
	}
	return steps, nil
}
