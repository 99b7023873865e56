package ir

import (
	"fmt"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
)

// String lists the values, one on each line, with the hints as their sizes.
func (g *Graph) String() string {
	var text strings.Builder
	numbers := map[*Tensor]int{}
	refs := func(values []*Tensor) {
		for _, v := range values {
			fmt.Fprintf(&text, " %%%d", numbers[v])
		}
	}
	for i, v := range g.Tensors {
		numbers[v] = i
		fmt.Fprintf(&text, "%%%d %v = %s", i, v, v.OpName())
		refs(v.Inputs)
		text.WriteString("\n")
	}
	text.WriteString("return")
	refs(g.Outputs)
	return text.String()
}

// OpName names v's operation and its epilogue, as in "MatMul+add+gelu".
func (v *Tensor) OpName() string {
	var name string
	switch op := v.Op.(type) {
	case abi.Unary:
		name = string(op.Func)
	case abi.Binary:
		name = string(op.Func)
	case abi.Compare:
		name = string(op.Func)
	default:
		_, name, _ = strings.Cut(fmt.Sprintf("%T", op), ".")
	}
	for _, step := range v.Epilogue {
		name += "+" + string(step.Func)
	}
	return name
}
