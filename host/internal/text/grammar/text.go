package grammar

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// This file makes the terms of strings: their characters as JSON spells them, lengths, patterns and formats.

const (
	// The 29th of February is in leap years only.
	datePattern = `(?:[1-9]\d{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)` +
		`|(?:[1-9]\d(?:0[48]|[2468][048]|[13579][26])|(?:[2468][048]|[13579][26])00)-02-29)`
	clockPattern = `(?:[01]\d|2[0-3]):[0-5]\d`
	timePattern  = clockPattern + `:[0-5]\d(?:\.\d{1,9})?(?:Z|[+-]` + clockPattern + `)`
	labelPattern = `[a-zA-Z\d](?:[a-zA-Z\d-]{0,28}[a-zA-Z\d])?`
	hostPattern  = `(?:` + labelPattern + `\.){1,6}[a-zA-Z]{2,24}`
	uriPart      = `(?:[\w.~!$&'()*+,;=:@/-]|%[\dA-Fa-f]{2})*`
	uriPattern   = `[a-z][a-z\d]{1,15}://` + hostPattern + `(?::[1-9]\d{0,3})?(?:/` + uriPart + `)?(?:\?` + uriPart + `)?(?:#` + uriPart + `)?`
	octetPattern = `(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
)

// formats has the patterns of the formats. Those that are empty say nothing about what is valid.
var formats = map[string]string{
	"date": datePattern, "time": timePattern, "date-time": datePattern + "T" + timePattern,
	"duration": `P(?:\d{1,6}D|(?:\d{1,6}D)?T(?:\d{1,6}H(?:\d{1,6}M(?:\d{1,6}S)?)?|\d{1,6}M(?:\d{1,6}S)?|\d{1,6}S))`,
	"email":    `[\w+-]{1,20}(?:\.[\w+-]{1,20}){0,2}@` + hostPattern,
	"hostname": hostPattern, "uri": uriPattern, "url": uriPattern,
	"uuid":  `[\da-f]{8}-(?:[\da-f]{4}-){3}[\da-f]{12}`,
	"uuid4": `[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}`,
	"ipv4":  `(?:` + octetPattern + `\.){3}` + octetPattern, "ipv6": `(?:[\da-f]{1,4}:){7}[\da-f]{1,4}`,
	"password": "", "binary": "", "path": "",
}

func (c *compiler) text(all conjunction, character term) term {
	var rules []term
	for _, e := range all.each("pattern") {
		rules = append(rules, c.pattern(e, e.text()))
	}
	for _, e := range all.each("format") {
		pattern, known := formats[e.text()]
		if pattern != "" {
			rules = append(rules, c.pattern(e, "^(?:"+pattern+")$"))
		} else if !known && e.parent.get("pattern") == nil { // zod names formats of its own, and spells each out.
			e.refuse("is %.40q, which is not supported", e.text())
		}
	}
	if least, most := all.counts("minLength", "maxLength"); rules == nil {
		rules = []term{c.repeat(character, least, most)}
	} else if least > 0 || most != unbounded {
		rules = append(rules, c.repeat(c.plainCharacter, least, most))
	}
	return c.seq(c.literal(`"`), c.and(rules...), c.literal(`"`))
}

// setCharacters makes the terms of any character: in its shortest spelling, and in every one.
func (c *compiler) setCharacters() {
	c.plainCharacter = c.class([]rune{0, unicode.MaxRune})
	hex := c.or(c.span('0', '9'), c.span('a', 'f'), c.span('A', 'F'))
	letters := func(first, last byte) term { return c.or(c.span(first, last), c.span(first-'a'+'A', last-'a'+'A')) }
	d, u := letters('d', 'd'), c.literal(`\u`)
	single := c.or(c.seq(c.or(c.span('0', '9'), letters('a', 'c'), letters('e', 'f')), hex), c.seq(d, c.span('0', '7')))
	pair := c.seq(d, c.or(c.span('8', '9'), letters('a', 'b')), hex, hex, u, d, letters('c', 'f'))
	c.character = c.or(c.plainCharacter, c.literal(`\/`), c.seq(u, c.or(single, pair), hex, hex))
}

// class returns the term of one character from some ranges, each given as its first and its last.
func (c *compiler) class(ranges []rune) term {
	var spellings []term
	for r := range slices.Chunk(ranges, 2) {
		for x := r[0]; x <= min(r[1], '\\'); x++ {
			if x < ' ' || x == '"' || x == '\\' {
				quoted, _ := jsontext.AppendQuote(nil, string(x))
				spellings = append(spellings, c.literal(string(quoted[1:len(quoted)-1])))
			}
		}
		// Within each of these, characters need no escape and have as many bytes.
		for _, plain := range [][2]rune{{' ', '!'}, {'#', '['}, {']', 0x7f}, {0x80, 0x7ff}, {0x800, 0xd7ff}, {0xe000, 0xffff}, {0x10000, unicode.MaxRune}} {
			if first, last := max(r[0], plain[0]), min(r[1], plain[1]); first <= last {
				spellings = append(spellings, c.between(utf8.AppendRune(nil, first), utf8.AppendRune(nil, last)))
			}
		}
	}
	return c.or(spellings...)
}

// between returns the term of the UTF-8 sequences from first to last, which are of one length.
func (c *compiler) between(first, last []byte) term {
	n := len(first) - 1
	switch {
	case n == 0:
		return c.span(first[0], last[0])
	case first[0] == last[0]:
		return c.seq(c.span(first[0], first[0]), c.between(first[1:], last[1:]))
	}
	lowest, highest := slices.Repeat([]byte{0x80}, n), slices.Repeat([]byte{0xbf}, n)
	if slices.Equal(first[1:], lowest) && slices.Equal(last[1:], highest) {
		return c.seq(c.span(first[0], last[0]), c.between(lowest, highest))
	}
	return c.or(
		c.between(first, append(first[:1:1], highest...)),
		c.seq(c.span(first[0]+1, last[0]-1), c.between(lowest, highest)),
		c.between(append(last[:1:1], lowest...), last))
}

// edge is what lies beside a part of a pattern: another part, the end of the string, or any text.
type edge int

const (
	inner edge = iota
	anchored
	floating
)

var escape = regexp.MustCompile(`\\u[\dA-Fa-f]{4}|\\.`)

// pattern returns the term of the strings in which a regular expression finds a match.
func (c *compiler) pattern(e *element, source string) term {
	source = escape.ReplaceAllStringFunc(source, func(s string) string {
		if len(s) == len(`\u0000`) {
			return `\x{` + s[2:] + `}`
		}
		return s
	})
	var rules []term
	for strings.HasPrefix(source, "^(?=") || strings.HasPrefix(source, "^(?!") { // Go's parser has no lookahead.
		ahead, end := c.group(e, source[4:])
		if source[3] == '!' {
			ahead = c.not(ahead)
		}
		rules, source = append(rules, ahead), "^"+source[4+end+1:]
	}
	re, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		e.refuse("is not supported: %.200v", err)
	}
	return c.and(append(rules, c.expression(e, re, floating, floating))...)
}

// group reads a lookahead up to its closing parenthesis, which is the first at which it parses.
func (c *compiler) group(e *element, source string) (x term, end int) {
	const longest = 1024
	for end, r := range source[:min(len(source), longest)] {
		if r != ')' {
			continue
		}
		if re, err := syntax.Parse(source[:end], syntax.Perl); err == nil {
			return c.expression(e, re, anchored, floating), end
		}
	}
	e.refuse("has a lookahead that is not supported")
	return never, 0
}

func (c *compiler) expression(e *element, re *syntax.Regexp, before, after edge) term {
	parts := make([]term, len(re.Sub))
	part := func() term { return c.expression(e, re.Sub[0], inner, inner) }
	x := done
	switch re.Op {
	case syntax.OpCapture, syntax.OpAlternate:
		for i, sub := range re.Sub {
			parts[i] = c.expression(e, sub, before, after)
		}
		return c.or(parts...)
	case syntax.OpConcat:
		for i, sub := range re.Sub {
			edges := [2]edge{}
			if i == 0 {
				edges[0] = before
			} else if i == 1 && re.Sub[0].Op == syntax.OpBeginText {
				edges[0] = anchored
			}
			if i == len(parts)-1 {
				edges[1] = after
			} else if i == len(parts)-2 && re.Sub[i+1].Op == syntax.OpEndText {
				edges[1] = anchored
			}
			parts[i] = c.expression(e, sub, edges[0], edges[1])
		}
		return c.seq(parts...)
	case syntax.OpBeginText, syntax.OpEndText:
		side := map[syntax.Op]*edge{syntax.OpBeginText: &before, syntax.OpEndText: &after}[re.Op]
		if *side == inner {
			e.refuse("has ^ or $ in its middle, which is not supported")
		}
		*side = anchored
	case syntax.OpEmptyMatch:
	case syntax.OpNoMatch:
		x = never
	case syntax.OpLiteral:
		for _, r := range slices.Backward(re.Rune) {
			cases := []rune{r, r}
			for other := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
				cases = append(cases, other, other)
			}
			x = c.seq(c.class(cases), x)
		}
	case syntax.OpCharClass:
		x = c.class(withoutSpaces(re.Rune))
	case syntax.OpAnyChar:
		x = c.plainCharacter
	case syntax.OpAnyCharNotNL: // To JavaScript, four characters end a line.
		x = c.class([]rune{0, '\n' - 1, '\n' + 1, '\r' - 1, '\r' + 1, 0x2027, 0x202a, unicode.MaxRune})
	case syntax.OpStar:
		x = c.repeat(part(), 0, unbounded)
	case syntax.OpPlus:
		x = c.repeat(part(), 1, unbounded)
	case syntax.OpQuest:
		x = c.optional(part())
	case syntax.OpRepeat:
		x = c.repeat(part(), re.Min, re.Max)
	default:
		e.refuse("has %s, which is not supported", re)
	}
	beside := map[edge]term{inner: done, anchored: done, floating: c.repeat(c.plainCharacter, 0, unbounded)}
	return c.seq(beside[before], x, beside[after])
}

// withoutSpaces takes all white space out of a class such as \S, since Go knows of less than other languages do.
func withoutSpaces(ranges []rune) (kept []rune) {
	negated := len(ranges) > 0 && ranges[len(ranges)-1] == unicode.MaxRune
	for r := range slices.Chunk(ranges, 2) {
		if !negated || r[0] <= ' ' && ' ' <= r[1] {
			return ranges
		}
		for _, space := range "\v\x1c\x1d\x1e\x1f\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000\ufeff" {
			if r[0] <= space && space <= r[1] {
				kept, r = append(kept, r[0], space-1), []rune{space + 1, r[1]}
			}
		}
		kept = append(kept, r...)
	}
	return kept
}
