package operators

import (
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/lists"
)

func init() {
	define("com.microsoft::Tokenizer", tokenizer, "mark", "mincharnum", "pad_value", "separators", "tokenexp")
}

// tokenizer is how scikit-learn's text vectorizers split their documents.
func tokenizer(n *node) *ir.Tensor {
	n.Require("mark", "mincharnum", "pad_value")
	mark, shortest, padding := n.Flag("mark", false), n.Int("mincharnum", 0), n.Text("pad_value", "")
	split := lower.Once(n, func() func(string) []string { return tokenSplitter(n) })
	x := textInput(n, 0)
	if n.Abstract {
		step := ir.RowWiseStep(x.Rank(), x)
		step.IsMask, step.Filler = true, &padding
		return n.HostStep(step, x.DType, append(slices.Clip(x.Shape), n.ChooseSize(true)), x)
	}
	return onHost(n, x, func(rt lower.Runtime, x *value.Tensor) *value.Tensor {
		rows := make([][]string, x.Len())
		for i, document := range x.Strings {
			rt.Poll()
			rows[i] = slices.DeleteFunc(split(document), func(token string) bool { return utf8.RuneCountInString(token) < max(shortest, 1) })
			if mark {
				rows[i] = slices.Concat([]string{"\x02"}, rows[i], []string{"\x03"})
			}
		}
		return paddedRows(rt, rows, padding, x.Dims)
	})
}

func tokenSplitter(n *node) func(string) []string {
	compile := func(expression string) *regexp.Regexp {
		pattern, err := regexp.Compile(expression)
		ir.Check(err)
		pattern.Longest()
		return pattern
	}
	if expression := n.Text("tokenexp", ""); expression != "" {
		token := compile(expression)
		return func(s string) []string { return token.FindAllString(s, -1) }
	}
	n.Require("separators")
	separators := lists.Map(n.TextList("separators"), compile)
	return func(s string) []string {
		tokens := []string{s}
		for _, separator := range separators {
			var parts []string
			for _, token := range tokens {
				parts = append(parts, separator.Split(token, -1)...)
			}
			tokens = parts
		}
		return tokens
	}
}
