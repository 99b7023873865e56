package chat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ardanlabs/jinja"
)

// The Jinja library has no limits, and departs from Python in escapes, white space, scopes and many
// filters. So it runs a rewritten template, in which all text is in variables, and in which operators,
// loops, macros and output go through the functions of this package. Their names start with own.
const own = "__"

// program is a template that is ready to run.
type program struct {
	*jinja.Template
	texts map[string]jinja.Value
	// names has every name that the template mentions.
	names map[string]bool
}

type rewriter struct {
	program
	tags   []string
	scopes []scope

	// These are of the tag that is being rewritten.
	tokens []string
	line   int
	out    strings.Builder
}

// scope is a loop or a macro that has not ended: its tag, the names that it binds, and those that its body sets.
type scope struct {
	tag        int
	bound, set []string
}

func compile(source string) *program {
	w := &rewriter{program: program{texts: map[string]jinja.Value{}, names: map[string]bool{}}, line: 1}
	for _, t := range scan(source) {
		// The library counts lines for its errors, and drops this space, which keeps its parser linear.
		w.write("{# -#} ", strings.Repeat("\n", t.line-w.line))
		w.tokens, w.line = t.tokens, t.line
		if t.text != "" {
			w.write("{{", w.text(t.text), "|__print}}")
		}
		w.flush()
		if t.statement {
			w.statement()
		} else if t.tokens != nil {
			w.enclosed("{{(", ")|__print}}")
		}
		w.expect("")
		w.flush()
	}
	var err error
	if w.Template, err = jinja.Compile(strings.Join(w.tags, "")); err != nil {
		fail("%w", err)
	}
	return &w.program
}

func (w *rewriter) write(parts ...string) {
	for _, part := range parts {
		w.out.WriteString(part)
	}
}

func (w *rewriter) flush() {
	w.tags = append(w.tags, w.out.String())
	w.out.Reset()
}

// text returns a variable that holds a text.
func (w *rewriter) text(text string) string {
	name := fmt.Sprint(own, len(w.texts))
	w.texts[name] = jinja.NewString(text)
	return name
}

// peek returns a token that is to come, or "".
func (w *rewriter) peek(i int) string {
	if i >= len(w.tokens) {
		return ""
	}
	return w.tokens[i]
}

func (w *rewriter) at(tokens ...string) bool { return slices.Contains(tokens, w.peek(0)) }

func (w *rewriter) take() string {
	token := w.peek(0)
	w.tokens = w.tokens[min(1, len(w.tokens)):]
	return token
}

func (w *rewriter) accept(token string) bool { return w.at(token) && w.take() == token }

func (w *rewriter) expect(token string) {
	if !w.accept(token) {
		w.unexpected()
	}
}

func (w *rewriter) unexpected() {
	if w.at("") {
		fail("line %d: a tag ends too soon", w.line)
	}
	fail("line %d: %.40q is out of place, or not supported", w.line, w.peek(0))
}

func (w *rewriter) startsWith(characters string) bool {
	return !w.at("") && strings.Contains(characters, strings.ToLower(w.peek(0)[:1]))
}

const quotes, digits, letters = `"'`, "0123456789", "abcdefghijklmnopqrstuvwxyz_"

func (w *rewriter) name() string {
	if !w.startsWith(letters) || strings.HasPrefix(w.peek(0), own) {
		w.unexpected()
	}
	w.names[w.peek(0)] = true
	return w.take()
}

func (w *rewriter) statement() {
	switch word := w.take(); word {
	case "if", "elif":
		w.enclosed("{%"+word+" ", "%}")
	case "else", "endif", "endset", "break", "continue", "generation", "endgeneration":
		w.write("{%", word, "%}")
	case "set":
		w.set()
	case "for":
		w.accept("(")
		s := scope{tag: len(w.tags), bound: []string{w.name()}}
		if w.accept(",") {
			s.bound = append(s.bound, w.name())
		}
		w.accept(")")
		w.expect("in")
		w.enclosed("{%for "+strings.Join(s.bound, ",")+" in ", "%}{{__step()}}")
		w.scopes = append(w.scopes, s)
	case "macro":
		w.write("{%macro ", w.name(), "(")
		for w.expect("("); !w.accept(")"); w.write(when(w.accept(","), ",")) {
			w.write(w.name())
			if w.accept("=") {
				w.write("=")
				w.operation(0)
			}
		}
		w.write(")%}{{__enter()}}")
		w.scopes = append(w.scopes, scope{})
	case "endmacro":
		w.endScope()
		w.write("{{__leave()}}{%endmacro%}")
	case "endfor":
		s := w.endScope() // In Jinja, what one turn of a loop sets is gone in the next.
		for _, name := range s.set {
			saved := fmt.Sprint(own, s.tag, name)
			w.tags[s.tag] = "{%set " + saved + "=" + name + "%}" + w.tags[s.tag] + "{%set " + name + "=" + saved + "%}"
		}
		w.write("{%endfor%}")
	default:
		fail("line %d: the tag %.40q is not supported", w.line, word)
	}
}

func (w *rewriter) endScope() scope {
	if len(w.scopes) == 0 {
		fail("line %d: a tag ends what none has begun", w.line)
	}
	s := w.scopes[len(w.scopes)-1]
	w.scopes = w.scopes[:len(w.scopes)-1]
	return s
}

func (w *rewriter) set() {
	name := w.name()
	if w.accept(".") {
		attribute := w.name()
		w.expect("=")
		w.enclosed("{%set "+name+"."+attribute+"=(", ")|__store("+name+")%}")
		return
	}
	if n := len(w.scopes); n > 0 {
		if s := &w.scopes[n-1]; !slices.Contains(s.bound, name) && !slices.Contains(s.set, name) {
			s.set = append(s.set, name)
		}
	}
	if w.accept("=") {
		w.enclosed("{%set "+name+"=(", ")%}")
	} else {
		w.write("{%set ", name, "%}")
	}
}

// enclosed rewrites an expression, or a list of them.
func (w *rewriter) enclosed(before, after string) {
	w.write(before)
	w.expressions(")", "]", "}", "")
	w.write(after)
}

// joints are the tokens between operations, which the library reads as Jinja does.
var joints = []string{"and", "or", "not", "in", "if", "else", "==", "!=", "<", "<=", ">", ">=", ",", ":"}

func (w *rewriter) expressions(ends ...string) {
	for !w.at(ends...) {
		switch {
		case w.at(joints...):
			w.write(" ", w.take(), " ")
			continue
		case w.peek(1) == "=":
			w.write(w.name(), w.take())
			continue
		}
		w.operation(0)
		if !w.at(joints...) && !w.at(ends...) {
			w.unexpected()
		}
	}
}

// operators are in the order of how tightly they bind.
var operators = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}}

func (w *rewriter) operation(level int) {
	if level == len(operators) {
		w.operand()
		return
	}
	for w.operation(level + 1); w.at(operators[level]...); w.write(")") {
		w.write("|__operate('", w.take(), "',")
		w.operation(level + 1)
	}
}

func (w *rewriter) operand() {
	w.write("(", when(w.accept("-"), "-"))
	for w.atom(); w.at(".", "|", "(", "["); {
		switch token := w.take(); {
		case token == "(":
			w.brackets("(", ")")
		case token == "[":
			w.subscript()
		case token == "." && w.startsWith(digits):
			w.write("[", w.take(), "]")
		default:
			name := w.name()
			if (token == "|" || w.at("(")) && !slices.Contains(sound, token+name) {
				token, name = "|", own+map[string]string{"|": "filter", ".": "method"}[token]+own+name
			}
			w.write(token, name)
			if !w.at("(") && token == "|" {
				w.write("|__fit")
			}
		}
	}
	if w.accept("is") {
		w.test()
	}
	w.write(")")
}

func (w *rewriter) atom() {
	switch {
	case w.startsWith(quotes):
		var text strings.Builder
		for w.startsWith(quotes) {
			text.WriteString(unquote(w.take()))
		}
		w.write(w.text(text.String()))
	case w.startsWith(digits):
		w.write(w.take(), " ")
	case w.at("(", "[", "{"):
		open := w.take()
		w.brackets(open, map[string]string{"(": ")", "[": "]", "{": "}"}[open])
	default:
		w.write(w.name())
	}
}

// brackets rewrites a list, a table or a call, any of which can make a larger value.
func (w *rewriter) brackets(open, closing string) {
	w.enclosed(open, closing+"|__fit")
	w.expect(closing)
}

func (w *rewriter) subscript() {
	w.write("[")
	for sliced := false; !w.accept("]"); {
		if w.accept(":") {
			w.write(":")
			sliced = true
			continue
		}
		w.write("(")
		w.expressions(":", "]")
		w.write(")", when(sliced || w.at(":"), "|__bound"))
	}
	w.write("]")
}

func (w *rewriter) test() {
	w.write(" is ", when(w.accept("not"), "not "))
	if name := w.name(); name == "sequence" { // To Jinja, texts and tables are sequences too.
		w.write("iterable")
	} else {
		w.write(name)
	}
	if w.startsWith(quotes+digits+letters+"([{") && !w.at(joints...) {
		w.write("(")
		w.atom()
		w.write(")")
	}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
