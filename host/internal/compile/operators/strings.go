package operators

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() {
	define("StringConcat", stringConcat)
	define("StringSplit", stringSplit, "delimiter", "maxsplit")
	define("StringNormalizer", stringNormalizer, "case_change_action", "is_case_sensitive", "locale", "stopwords")
	define("RegexFullMatch", regexFullMatch, "pattern")
}

// textInput returns an input that must be a tensor of strings.
func textInput(n *node, i int) *ir.Tensor {
	if n.In(i).DType != abi.String {
		ir.Fail("expected strings as input %d, got %v", i, n.In(i))
	}
	return n.In(i)
}

func stringConcat(n *node) *ir.Tensor {
	a, b := textInput(n, 0), textInput(n, 1)
	shape := ir.BroadcastShapes(a.Shape, b.Shape)
	if n.Abstract {
		return n.RowWise(len(shape), abi.String, shape, a.Expand(shape...), b.Expand(shape...))
	}
	return n.Host(func(rt lower.Runtime, args []value.Value) []value.Value {
		a, b := hostTensor(args[0]), hostTensor(args[1])
		joined := make([]string, a.Len())
		for i := range joined {
			joined[i] = a.Strings[i] + b.Strings[i]
		}
		return []value.Value{hostStrings(rt, joined, a.Dims...)}
	}, a.Expand(shape...), b.Expand(shape...))[0].(*ir.Tensor).Reshape(shape...)
}

func stringSplit(n *node) []value.Value {
	delimiter, limit := n.Text("delimiter", ""), n.Int("maxsplit", -1)
	if x := textInput(n, 0); n.Abstract {
		padded := append(slices.Clip(x.Shape), n.ChooseSize(true))
		return asValues(n.RowWise(x.Rank(), abi.String, padded, x), n.RowWise(x.Rank(), abi.Int64, x.Shape, x))
	}
	return n.Host(func(rt lower.Runtime, args []value.Value) []value.Value {
		x := hostTensor(args[0])
		rows, counts := make([][]string, x.Len()), make([]int, x.Len())
		for i, s := range x.Strings {
			rows[i] = splitText(s, delimiter, limit)
			counts[i] = len(rows[i])
		}
		return []value.Value{paddedRows(rt, rows, "", x.Dims), hostInts(rt, counts, x.Dims...)}
	}, textInput(n, 0))
}

// splitText splits at most limit times, unless that is negative. With no delimiter
// it splits at runs of white space.
func splitText(s, delimiter string, limit int) (parts []string) {
	switch {
	case s == "":
		return nil
	case delimiter != "" && limit < 0:
		return strings.Split(s, delimiter)
	case delimiter != "":
		return strings.SplitN(s, delimiter, min(limit, len(s))+1)
	}
	for s = strings.TrimSpace(s); s != ""; {
		end := strings.IndexFunc(s, unicode.IsSpace)
		if end < 0 || len(parts) == limit {
			end = len(s)
		}
		parts, s = append(parts, s[:end]), strings.TrimSpace(s[end:])
	}
	return parts
}

// paddedRows returns a tensor with a last axis that is as long as the longest row.
func paddedRows(rt lower.Runtime, rows [][]string, padding string, dims []int) *value.Tensor {
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	t := rt.New(abi.String, append(slices.Clip(dims), width)...)
	for i, row := range rows {
		for k := copy(t.Strings[i*width:], row); k < width; k++ {
			t.Strings[i*width+k] = padding
		}
	}
	t.SetStrings(t.Strings)
	return t
}

func stringNormalizer(n *node) *ir.Tensor {
	x := textInput(n, 0)
	if x.Rank() != 1 && (x.Rank() != 2 || !x.Dim(0).Is(dim.One)) {
		ir.Fail("expected the shape [C] or [1, C], got %v", x)
	}
	if locale := n.Text("locale", ""); slices.Contains([]string{"tr", "az", "lt"}, strings.ToLower(locale[:min(len(locale), 2)])) {
		ir.Unsupported("the locale %q, which has its own rules of case", locale)
	}
	same := func(s string) string { return s }
	change := map[string]func(string) string{"NONE": same, "LOWER": strings.ToLower, "UPPER": strings.ToUpper}[n.Choice("case_change_action", "NONE", "LOWER", "UPPER")]
	fold := strings.ToLower
	if n.Flag("is_case_sensitive", false) {
		fold = same
	}
	stop := map[string]bool{}
	for _, word := range n.TextList("stopwords") {
		stop[fold(word)] = true
	}
	if n.Abstract && len(stop) == 0 { // then no string is dropped
		return n.RowWise(x.Rank(), abi.String, x.Shape, x)
	}
	return onHost(n, x, func(rt lower.Runtime, x *value.Tensor) *value.Tensor {
		var kept []string
		for _, s := range x.Strings {
			if !stop[fold(s)] {
				kept = append(kept, change(s))
			}
		}
		if len(kept) == 0 {
			kept = []string{""}
		}
		return paddedRows(rt, [][]string{kept}, "", x.Dims[:len(x.Dims)-1])
	})
}

func regexFullMatch(n *node) *ir.Tensor {
	n.Require("pattern")
	pattern, err := regexp.Compile(n.Text("pattern", ""))
	ir.Check(err)
	pattern.Longest() // so that it finds a whole match if there is one
	x := textInput(n, 0)
	return elementsOnHost(n, x, abi.Bool, func(rt lower.Runtime, x *value.Tensor) *value.Tensor {
		y := rt.New(abi.Bool, x.Dims...)
		for i, s := range x.Strings {
			rt.Poll()
			abi.Elements[bool](y.Bytes())[i] = slices.Equal(pattern.FindStringIndex(s), []int{0, len(s)})
		}
		return y
	})
}
