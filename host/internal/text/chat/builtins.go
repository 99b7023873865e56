package chat

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ardanlabs/jinja"
)

// This file has the functions, filters and methods that the library lacks, or does otherwise than Python.

// sound has those that the library does well. Any other that is not here fails when a template reaches it.
var sound = strings.Fields(`|default |d |items |length |count |lower |upper |title |capitalize |first |last |reverse |unique
	|int |float |abs |min |max |safe |select |reject |selectattr |rejectattr .upper .lower .title .count .cycle`)

var globals = map[string]function{
	"raise_exception": func(r *rendering, a arguments) value {
		text, _ := unmark(r.str(a.get(0, "message")))
		fail("it says %.500q", text)
		return nothing
	},
	"strftime_now": func(r *rendering, a arguments) value {
		return r.text(strftime(time.Now(), a.get(0, "format").AsString()))
	},
	"namespace": func(_ *rendering, a arguments) value {
		v := jinja.NewDict()
		v.AsDict().Set(namespaceKey, nothing)
		for name, item := range a.named {
			v.AsDict().Set(name, item)
		}
		return v
	},
	"range": func(_ *rendering, a arguments) value {
		start, stop, step := 0, integer(a.get(0, "")), 1
		if len(a.list) > 1 {
			start, stop, step = stop, integer(a.list[1]), integerOr(a.get(2, ""), 1)
		}
		var items []value
		for i := start; step >= 0 && i < stop || step < 0 && i > stop; i += step {
			if items = append(items, jinja.NewInt(int64(i))); len(items) > maxRange {
				fail("a range has more than %d numbers", maxRange)
			}
		}
		return jinja.NewList(items)
	},
}

// maxRange is the limit of Jinja's sandbox.
const maxRange = 100_000

var filters = map[string]function{
	"string":  func(r *rendering, a arguments) value { return r.text(r.str(a.list[0])) },
	"tojson":  toJSON,
	"trim":    strip(strings.TrimFunc),
	"replace": replace,
	"list":    func(r *rendering, a arguments) value { return jinja.NewList(r.items(a.list[0])) },
	"join": func(r *rendering, a arguments) value {
		return r.join(pluck(r.items(a.list[0]), a.get(2, "attribute")), textOr(a.get(1, "d"), ""))
	},
	"indent": func(r *rendering, a arguments) value {
		pad := r.operate(jinja.NewString(" "), "*", jinja.NewInt(int64(integerOr(a.get(1, "width"), 4)))).AsString()
		var text strings.Builder
		for i, line := range strings.Split(r.str(a.list[0]), "\n") {
			padded := i == 0 && a.get(2, "first").IsTruthy() || i > 0 && (line != "" || a.get(3, "blank").IsTruthy())
			text.WriteString(when(i > 0, "\n") + when(padded, pad) + line)
			checkSize(text.Len())
		}
		return r.text(text.String())
	},
	"sort": func(r *rendering, a arguments) value {
		return sorted(r.items(a.list[0]), a.get(3, "attribute"), a.get(2, "case_sensitive"), a.get(1, "reverse"))
	},
	"dictsort": func(_ *rendering, a arguments) value {
		by := jinja.NewInt(map[string]int64{"value": 1}[textOr(a.get(2, "by"), "key")])
		return sorted(entries(a.list[0], pair), by, a.get(1, "case_sensitive"), a.get(3, "reverse"))
	},
}

func init() { filters["map"] = mapItems } // It calls the others.

var methods = map[string]function{
	"strip": strip(strings.TrimFunc), "lstrip": strip(strings.TrimLeftFunc), "rstrip": strip(strings.TrimRightFunc),
	"startswith": affix(strings.HasPrefix), "endswith": affix(strings.HasSuffix),
	"replace": replace,
	"join":    func(r *rendering, a arguments) value { return r.join(r.items(a.list[1]), a.list[0].AsString()) },
	"find": func(_ *rendering, a arguments) value {
		text := a.only(2).list[0].AsString()
		if before, _, found := strings.Cut(text, a.list[1].AsString()); found {
			return jinja.NewInt(int64(utf8.RuneCountInString(before)))
		}
		return jinja.NewInt(-1)
	},
	"split": func(r *rendering, a arguments) value {
		text, separator := a.list[0].AsString(), a.get(1, "sep")
		if separator.IsNone() {
			return r.texts(strings.FieldsFunc(a.only(1).list[0].AsString(), isSpace))
		}
		if most := integerOr(a.get(2, "maxsplit"), -1); most >= 0 {
			return r.texts(strings.SplitN(text, separator.AsString(), most+1))
		}
		return r.texts(strings.Split(text, separator.AsString()))
	},
	// The library would take a key of one of these names for the method.
	"items":  func(_ *rendering, a arguments) value { return jinja.NewList(entries(a.list[0], pair)) },
	"keys":   func(r *rendering, a arguments) value { return r.texts(a.list[0].AsDict().Keys) },
	"values": func(_ *rendering, a arguments) value { return jinja.NewList(entries(a.list[0], second)) },
	"get": func(r *rendering, a arguments) value {
		if v, ok := a.list[0].AsDict().Get(r.str(a.list[1])); ok {
			return v
		}
		return a.get(2, "")
	},
}

// only refuses arguments past the first few.
func (a arguments) only(count int) arguments {
	if len(a.list) > count || len(a.named) > 0 {
		fail("it gives a method or a filter an argument that is not supported")
	}
	return a
}

func integer(v value) int {
	switch {
	case v.IsInt():
		return int(v.AsInt())
	case !v.IsBool():
		fail("it has %s where a whole number belongs", kind(v))
	case v.AsBool():
		return 1
	}
	return 0
}

func integerOr(v value, otherwise int) int {
	if v.IsNone() {
		return otherwise
	}
	return integer(v)
}

func textOr(v value, otherwise string) string {
	if v.IsNone() {
		return otherwise
	}
	return v.AsString()
}

func kind(v value) string {
	switch {
	case v.IsUndefined():
		return "something undefined"
	case v.IsString():
		return "a text"
	case v.IsList():
		return "a list"
	case v.IsDict():
		return "a table"
	}
	return v.String()
}

func (r *rendering) texts(texts []string) value {
	r.spend(2 * stepWork * len(texts))
	return jinja.FromGoValue(texts)
}

// items returns what a loop over a value gives.
func (r *rendering) items(v value) []value {
	switch {
	case v.IsUndefined():
		return nil
	case v.IsDict():
		v = r.texts(v.AsDict().Keys)
	case v.IsString():
		v = r.texts(strings.Split(v.AsString(), ""))
	}
	return v.AsList().Items
}

func pair(key, item value) value { return jinja.NewList([]value{key, item}) }
func second(_, item value) value { return item }

func entries(table value, entry func(key, item value) value) (list []value) {
	for _, key := range table.AsDict().Keys {
		list = append(list, entry(jinja.NewString(key), table.AsDict().Data[key]))
	}
	return list
}

// attribute follows an index, a path such as "function.name", or none.
func attribute(v, path value) value {
	if path.IsInt() {
		return v.AsList().Get(integer(path))
	}
	for key := range strings.FieldsFuncSeq(textOr(path, ""), func(r rune) bool { return r == '.' }) {
		if !v.IsDict() {
			return jinja.Undefined()
		}
		v = v.AsDict().Data[key]
	}
	return v
}

func pluck(items []value, path value) []value {
	plucked := make([]value, len(items))
	for i, item := range items {
		plucked[i] = attribute(item, path)
	}
	return plucked
}

func mapItems(r *rendering, a arguments) value {
	items := pluck(r.items(a.list[0]), a.get(len(a.list), "attribute"))
	for i, item := range items {
		otherwise, given := a.named["default"]
		switch name := textOr(a.get(1, ""), ""); {
		case name == "" && given && item.IsUndefined():
			items[i] = otherwise
		case name == "upper" || name == "lower":
			items[i] = r.text(map[string]func(string) string{"upper": strings.ToUpper, "lower": strings.ToLower}[name](r.str(item)))
		case filters[name] != nil:
			items[i] = filters[name](r, arguments{slices.Concat([]value{item}, a.list[2:]), a.named})
		case name != "":
			fail("map with the filter %.40q is not supported", name)
		}
	}
	return jinja.NewList(items)
}

func sorted(items []value, path, caseSensitive, reverse value) value {
	return jinja.NewList(slices.SortedStableFunc(slices.Values(items), func(a, b value) int {
		if a, b = attribute(a, path), attribute(b, path); reverse.IsTruthy() {
			a, b = b, a
		}
		switch {
		case !a.IsString():
			return cmp.Compare(float(a), float(b))
		case caseSensitive.IsTruthy():
			return strings.Compare(a.AsString(), b.AsString())
		}
		return strings.Compare(strings.ToLower(a.AsString()), strings.ToLower(b.AsString()))
	}))
}

func (r *rendering) join(items []value, separator string) value {
	var text strings.Builder
	for i, item := range items {
		text.WriteString(when(i > 0, separator) + r.str(item))
		checkSize(text.Len())
	}
	return r.text(text.String())
}

func strip(trim func(string, func(rune) bool) string) function {
	return func(r *rendering, a arguments) value {
		cut := isSpace
		if characters := a.get(1, "chars"); !characters.IsNone() {
			set := map[rune]bool{}
			for _, c := range characters.AsString() {
				set[c] = true
			}
			cut = func(c rune) bool { return set[c] }
		}
		return jinja.NewString(trim(r.str(a.list[0]), cut))
	}
}

func affix(has func(text, affix string) bool) function {
	return func(_ *rendering, a arguments) value {
		choices := a.only(2).list[1:]
		if choices[0].IsList() {
			choices = choices[0].AsList().Items
		}
		return jinja.NewBool(slices.ContainsFunc(choices, func(v value) bool { return has(a.list[0].AsString(), v.AsString()) }))
	}
}

func replace(r *rendering, a arguments) value {
	text, old, with := r.str(a.list[0]), r.str(a.get(1, "old")), r.str(a.get(2, "new"))
	checkSize(strings.Count(text, old) * len(with))
	changed := strings.Replace(text, old, with, integerOr(a.get(3, "count"), -1))
	if with == "" && changed != text && len(r.specials.find(changed)) > len(r.specials.find(text)) {
		changed = r.specials.markTokens(changed) // Taking a word out has joined the halves of a special token.
	}
	return r.text(changed)
}

func float(v value) float64 {
	if v.IsFloat() {
		return v.AsFloat()
	}
	return float64(integer(v))
}

func (r *rendering) operate(a value, operator string, b value) value {
	switch {
	case operator == "~" || operator == "+" && a.IsString() && b.IsString():
		return r.text(r.str(a) + r.str(b))
	case operator == "+" && a.IsList() && b.IsList():
		joined := jinja.NewList(slices.Concat(a.AsList().Items, b.AsList().Items))
		r.measure(joined, 0)
		return joined
	case operator == "*" && a.IsString():
		count := max(0, min(integer(b), maxBytes+1))
		checkSize(len(a.AsString()) * count)
		return r.text(strings.Repeat(a.AsString(), count))
	case !a.IsNumber() && !a.IsBool() || !b.IsNumber() && !b.IsBool():
		fail("it applies %s to %s and %s", operator, kind(a), kind(b))
	case float(b) == 0 && strings.Contains("//%", operator):
		fail("it divides by zero")
	}
	x, y := float(a), float(b)
	result := map[string]float64{"+": x + y, "-": x - y, "*": x * y, "/": x / y, "//": math.Floor(x / y), "%": x - y*math.Floor(x/y)}[operator]
	if a.IsFloat() || b.IsFloat() || operator == "/" || math.Abs(result) > 1<<53 {
		return jinja.NewFloat(result)
	}
	return jinja.NewInt(int64(result))
}

var (
	timeDirective = regexp.MustCompile(`%-?.`)
	timeLayouts   = map[string]string{
		"%Y": "2006", "%y": "06", "%m": "01", "%-m": "1", "%d": "02", "%-d": "2", "%e": "_2", "%j": "002", "%B": "January", "%b": "Jan",
		"%A": "Monday", "%a": "Mon", "%H": "15", "%I": "03", "%M": "04", "%S": "05", "%p": "PM", "%F": time.DateOnly, "%T": time.TimeOnly, "%%": "%",
	}
)

func strftime(now time.Time, format string) string {
	return timeDirective.ReplaceAllStringFunc(format, func(directive string) string {
		if timeLayouts[directive] == "" {
			fail("strftime_now has only %s, not %s", slices.Sorted(maps.Keys(timeLayouts)), directive)
		}
		return now.Format(timeLayouts[directive])
	})
}
