package operators

import (
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// parseEquation labels the inputs of an Einsum, and returns the labels of its result.
func parseEquation(equation string, inputs []*ir.Tensor) (operands []labelled, result []rune) {
	left, right, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	terms := strings.Split(left, ",")
	if len(terms) != len(inputs) {
		ir.Fail("the equation %q is for %d inputs, and there are %d", equation, len(terms), len(inputs))
	}
	uses, widest := map[rune]int{}, 0
	for i, term := range terms {
		hidden := max(inputs[i].Rank()-len(parseTerm(term, 0)), 0)
		labels := parseTerm(term, hidden)
		if len(labels) != inputs[i].Rank() {
			ir.Fail("the term %q of %q does not fit %v", term, equation, inputs[i])
		}
		for _, label := range labels {
			uses[label]++
		}
		operands, widest = append(operands, labelled{inputs[i], labels}), max(widest, hidden)
	}
	if !explicit { // the ellipsis, and then in order the letters that come once
		for label, count := range uses {
			if label < 0 || count == 1 {
				result = append(result, label)
			}
		}
		slices.Sort(result)
		return operands, result
	}
	result = parseTerm(right, widest)
	for i, label := range result {
		if uses[label] == 0 || slices.Contains(result[:i], label) {
			ir.Fail("the result of %q has %c twice, or no input has it", equation, label)
		}
	}
	return operands, result
}

// parseTerm returns the labels of a term whose ellipsis, if any, hides so many axes.
func parseTerm(term string, hidden int) []rune {
	before, after, ellipsis := strings.Cut(term, "...")
	for _, c := range before + after {
		if (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') {
			ir.Fail("expected letters and at most one ellipsis in a term, got %q", term)
		}
	}
	labels := []rune(before)
	for place := -hidden; ellipsis && place < 0; place++ {
		labels = append(labels, rune(place))
	}
	return append(labels, []rune(after)...)
}
