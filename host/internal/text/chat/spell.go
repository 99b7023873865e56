package chat

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/ardanlabs/jinja"
)

// This file spells values as Python's str and json.dumps do.

// speller writes one value. Its zero options are those of repr.
type speller struct {
	strings.Builder
	json, ascii, sortsKeys bool
	// newline is empty unless each item has a line of its own.
	newline, indent string
	comma, colon    string
}

func (r *rendering) str(v value) string {
	switch {
	case v.IsString():
		return v.AsString()
	case v.IsUndefined():
		return ""
	}
	s := &speller{comma: ", ", colon: ": "}
	s.value(v, 0)
	return s.String()
}

func toJSON(r *rendering, a arguments) value {
	s := &speller{json: true, ascii: a.get(1, "ensure_ascii").IsTruthy(), sortsKeys: a.get(4, "sort_keys").IsTruthy(), comma: ", ", colon: ": "}
	if indent := a.get(2, "indent"); !indent.IsNone() {
		if !indent.IsString() {
			indent = r.operate(jinja.NewString(" "), "*", indent)
		}
		s.newline, s.indent, s.comma = "\n", indent.AsString(), ","
	}
	if separators := a.get(3, "separators"); !separators.IsNone() {
		s.comma, s.colon = separators.AsList().Get(0).AsString(), separators.AsList().Get(1).AsString()
	}
	s.value(a.list[0], 0)
	return r.text(s.String())
}

func (s *speller) value(v value, depth int) {
	checkSize(s.Len() + depth*len(s.indent))
	switch {
	case v.IsString():
		s.text(v.AsString())
	case v.IsFloat():
		s.WriteString(spellFloat(v.AsFloat()))
	case v.IsList():
		s.items("[", "]", v.AsList().Len(), depth, func(i int) { s.value(v.AsList().Get(i), depth+1) })
	case v.IsDict():
		keys := v.AsDict().Keys
		if s.sortsKeys {
			keys = slices.Sorted(slices.Values(keys))
		}
		s.items("{", "}", len(keys), depth, func(i int) {
			s.text(keys[i])
			s.WriteString(s.colon)
			s.value(v.AsDict().Data[keys[i]], depth+1)
		})
	case !s.json || v.IsInt():
		s.WriteString(v.String())
	case v.IsBool():
		s.WriteString(strconv.FormatBool(v.AsBool()))
	case v.IsNone():
		s.WriteString("null")
	default:
		fail("it gives tojson %s", kind(v))
	}
}

func (s *speller) items(open, closing string, count, depth int, item func(int)) {
	s.WriteString(open)
	for i := range count {
		s.WriteString(when(i > 0, s.comma) + s.newline + strings.Repeat(s.indent, depth+1))
		item(i)
	}
	s.WriteString(when(count > 0, s.newline+strings.Repeat(s.indent, depth)) + closing)
}

func (s *speller) text(text string) {
	quote := '\''
	if s.json || strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	s.WriteRune(quote)
	for _, r := range text {
		short := strings.IndexRune("\n\r\t\b\f", r)
		switch {
		case r == quote || r == '\\':
			s.WriteString(`\` + string(r))
		case short >= 0 && (s.json || short < 3):
			s.WriteString(`\` + "nrtbf"[short:short+1])
		case r == escape || r == plainMark || s.json && r >= ' ' && (r <= '~' || !s.ascii) || !s.json && unicode.IsPrint(r):
			s.WriteRune(r)
		case s.json:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(s, `\u%04x`, unit)
			}
		case r <= 0xff:
			fmt.Fprintf(s, `\x%02x`, r)
		default:
			s.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	s.WriteRune(quote)
}

func spellFloat(x float64) string {
	if size := math.Abs(x); x != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.FormatFloat(x, 'e', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64) + when(x == math.Trunc(x), ".0")
}
