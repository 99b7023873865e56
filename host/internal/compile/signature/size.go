package signature

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
)

// unknown is the value of a variable that nothing has given one yet.
const unknown = -1

// size is a declared dimension: a sum of products, as in "2*n + 1". "?" has no term.
type size struct {
	text  string
	terms []term
}

// term is a number or a variable, and the operator that stands before it.
type term struct {
	operator byte
	number   int
	variable int // or unknown, for a number
}

var firstTerm = regexp.MustCompile(`^([-+*/])\s*(?:(\d{1,9})|([A-Za-z_]\w*))\s*`)

func (s *Signature) parseSize(text string) (size, error) {
	d := size{text: text}
	for rest := "+" + text; rest != "" && text != "?"; {
		m := firstTerm.FindStringSubmatch(rest)
		if m == nil {
			return d, fmt.Errorf(`expected a size such as 3, n, 2*n+1 or ?, or one "...", got %q`, text)
		}
		t := term{operator: m[1][0], variable: unknown}
		t.number, _ = strconv.Atoi(m[2])
		if m[3] != "" {
			t.variable = s.variable(m[3])
		}
		d.terms, rest = append(d.terms, t), strings.TrimPrefix(rest, m[0])
	}
	return d, nil
}

// evaluate returns the size, or unknown if the variables do not settle it.
func (d *size) evaluate(variables []int) int {
	if len(d.terms) == 0 {
		return unknown
	}
	sum, product := 0, 0
	for _, t := range d.terms {
		n := t.number
		if t.variable != unknown {
			if variables == nil || variables[t.variable] == unknown {
				return unknown
			}
			n = variables[t.variable]
		}
		switch t.operator {
		case '+':
			sum, product = sum+product, n
		case '-':
			sum, product = sum+product, -n
		case '*':
			if n != 0 && max(product, -product) > abi.MaxElements/n {
				return unknown
			}
			product *= n
		case '/':
			if n == 0 {
				return unknown
			}
			product /= n
		}
	}
	return max(sum+product, 0)
}

// admits reports whether the size can be n. A lone variable that has no value takes n.
func (d *size) admits(n int, variables []int) bool {
	want := d.evaluate(variables)
	if want == unknown && len(d.terms) == 1 {
		variables[d.terms[0].variable] = n
	}
	return want == unknown || want == n
}
