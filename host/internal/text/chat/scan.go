package chat

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// This file cuts a template into text and tags, with the white space that transformers has Jinja drop.

// tag is a statement or an expression, and the text before it. The last one of a template has only text.
type tag struct {
	text      string
	statement bool
	tokens    []string
	line      int
}

var (
	tagStart = regexp.MustCompile(`\{[{%#][-+]?`)
	tagEnds  = map[byte]*regexp.Regexp{
		'{': regexp.MustCompile(`^\s*(-?)\}\}`), '%': regexp.MustCompile(`^\s*([-+]?)%\}`), '#': regexp.MustCompile(`(?s)^.*?([-+]?)#\}`),
	}
	nextToken = regexp.MustCompile(`(?s)^\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\d+(?:\.\d+)?|[A-Za-z_]\w*|[=!<>]=|//|[-+*/%~|.,:=<>()\[\]{}])`)
	newlines  = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

func scan(source string) (tags []tag) {
	source = strings.TrimSuffix(newlines.Replace(source), "\n")
	for rest, line := source, 1; ; {
		at := tagStart.FindStringIndex(rest)
		if at == nil {
			return append(tags, tag{text: rest, line: line})
		}
		kind, sign := rest[at[0]+1], rest[at[1]-1]
		t := tag{text: rest[:at[0]], statement: kind == '%', line: line + strings.Count(rest[:at[0]], "\n")}
		indented := strings.TrimRightFunc(source[:len(source)-len(rest)+at[0]], func(r rune) bool { return r != '\n' && isSpace(r) })
		if sign == '-' {
			t.text = strings.TrimRightFunc(t.text, isSpace)
		} else if kind != '{' && sign != '+' && (indented == "" || strings.HasSuffix(indented, "\n")) { // lstrip_blocks
			t.text = t.text[:strings.LastIndex(t.text, "\n")+1]
		}

		after, closing := t.read(rest[at[1]:], tagEnds[kind])
		if closing == "-" {
			after = strings.TrimLeftFunc(after, isSpace)
		} else if kind != '{' && closing != "+" { // trim_blocks
			after = strings.TrimPrefix(after, "\n")
		}
		if kind != '#' && len(t.tokens) == 0 {
			fail("line %d: a tag is empty", t.line)
		}
		tags, line, rest = append(tags, t), line+strings.Count(rest[:len(rest)-len(after)], "\n"), after
	}
}

// read takes the tokens of a tag. It returns what follows the tag, and the sign at its end.
func (t *tag) read(rest string, end *regexp.Regexp) (after, sign string) {
	for braces := 0; ; {
		if braces <= 0 {
			if match := end.FindStringSubmatch(rest); match != nil {
				return rest[len(match[0]):], match[1]
			}
		}
		match := nextToken.FindStringSubmatch(rest)
		if match == nil || end == tagEnds['#'] {
			fail("line %d: expected the end of a tag, got %.20q", t.line, rest)
		}
		braces += map[string]int{"{": 1, "}": -1}[match[1]]
		t.tokens, rest = append(t.tokens, match[1]), rest[len(match[0]):]
	}
}

// isSpace is Python's str.isspace.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

// unquote reads a string as Python does, where a backslash that starts no escape stays.
func unquote(token string) string {
	var text strings.Builder
	for rest := token[1 : len(token)-1]; rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, 0)
		switch {
		case err == nil:
			text.WriteRune(r)
		case rest[1] == '\n':
			tail = rest[2:]
		case rest[1] == '"' || rest[1] == '\'':
			text.WriteByte(rest[1])
			tail = rest[2:]
		default:
			text.WriteByte('\\')
			tail = rest[1:]
		}
		rest = tail
	}
	return text.String()
}
