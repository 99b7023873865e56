package pattern

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// word is what Oniguruma's \w matches, in the form that goes between brackets.
const word = `\p{L}\p{Nl}\p{Other_Alphabetic}\p{M}\p{Nd}\p{Pc}`

// latinNumbers are in \w too, but only outside brackets.
const latinNumbers = "²³¹¼½¾"

// foreign matches what the two syntaxes read differently and translate does not rewrite,
// outside brackets and inside them.
var foreign = sync.OnceValue(func() [2]*regexp.Regexp {
	return [2]*regexp.Regexp{
		regexp.MustCompile(`^(\\[hHKgGNOyYbB]|\{\d+(,\d*)?\}\+|\{\d+\}\?|\{,\d+\}|\(\?i?-?i?[a-hj-zA-Z~(])`),
		regexp.MustCompile(`^(\\[hHW]|&&|\[\^|\[:\^?[a-z]+:\])`),
	}
})

// translate turns Oniguruma's syntax into that of regexp2.
func translate(expression string) (string, error) {
	var out strings.Builder
	depth := 0 // of brackets, which Oniguruma can nest
	for rest := expression; rest != ""; {
		if construct := foreign()[min(depth, 1)].FindString(rest); construct != "" {
			return "", fmt.Errorf("%s is not supported", construct)
		}
		token := rest[:1]
		if token == `\` && len(rest) > 1 || depth == 0 && strings.HasPrefix(rest, "[^") {
			token = rest[:2]
		}
		rest = rest[len(token):]
		switch {
		case token == `\w` && depth > 0:
			token = word
		case token == `\w`:
			token = "[" + word + latinNumbers + "]"
		case token == `\W`:
			token = "[^" + word + latinNumbers + "]"
		case token == "^" && depth == 0:
			token = `(?:^(?!\z))` // no line starts at the end of the text
		case token == "[", token == "[^":
			if depth++; depth > 1 {
				token = ""
			}
			if after, ok := strings.CutPrefix(rest, "]"); ok {
				token, rest = token+`\]`, after
			}
		case token == "]" && depth > 0:
			if depth--; depth > 0 {
				token = ""
			}
		}
		out.WriteString(token)
	}
	return out.String(), nil
}
