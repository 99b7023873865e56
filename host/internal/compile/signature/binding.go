package signature

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Binding is what the names in a signature stand for in one call. Each takes its value
// from the first tensor that has it, and later ones must agree.
type Binding struct {
	signature *Signature
	variables []int
	// rest is the axes that "..." stands for, if restKnown.
	rest      []int
	restKnown bool
}

// Start begins a call by checking its inputs, of which one that is left out is nil.
func (b *Binding) Start(settings *Settings, inputs []value.Value) error {
	*b = Binding{signature: settings.signature, variables: append(b.variables[:0], settings.variables...), rest: b.rest[:0]}
	err := b.admitInputs(inputs)
	if err == nil && b.signature.computesInputs { // a later axis may have given the n of a 2*n
		err = b.admitInputs(inputs)
	}
	return err
}

func (b *Binding) admitInputs(inputs []value.Value) error {
	for i := range b.signature.Inputs {
		if t, given := inputs[i].(*value.Tensor); given {
			if err := b.Admit(&b.signature.Inputs[i], t.DType, t.Dims); err != nil {
				return err
			}
		}
	}
	return nil
}

// Admit checks a tensor against its port, and learns from it.
func (b *Binding) Admit(p *Port, dtype abi.DType, dims []int) error {
	if p.dtype == 0 && b.variables[p.variable] == unknown {
		b.variables[p.variable] = int(dtype)
	}
	if dtype == b.dtypeOf(p) && (!p.shaped || b.admitsShape(p, dims)) {
		return nil
	}
	return fmt.Errorf("%q is declared %s%s, and is %s", p.Name, p.text, b.describe(p), value.Describe(dtype, dims))
}

func (b *Binding) dtypeOf(p *Port) abi.DType {
	if p.dtype != 0 {
		return p.dtype
	}
	return abi.DType(max(b.variables[p.variable], 0))
}

func (b *Binding) admitsShape(p *Port, dims []int) bool {
	extra := len(dims) - len(p.dims)
	if extra < 0 || extra > 0 && p.ellipsis < 0 {
		return false
	}
	if p.ellipsis >= 0 {
		rest := dims[p.ellipsis:][:extra]
		if !b.restKnown {
			b.rest, b.restKnown = append(b.rest, rest...), true
		}
		if !slices.Equal(b.rest, rest) {
			return false
		}
	}
	for i := range p.dims {
		axis := i
		if i >= p.ellipsis {
			axis += extra
		}
		if !p.dims[i].admits(dims[axis], b.variables) {
			return false
		}
	}
	return true
}

// Foresee returns the type of an output, if what is known so far settles it.
func (b *Binding) Foresee(p *Port) (dtype abi.DType, dims []int, ok bool) {
	if !p.shaped || p.ellipsis >= 0 && !b.restKnown {
		return 0, nil, false
	}
	dims = make([]int, len(p.dims), len(p.dims)+len(b.rest))
	for i := range dims {
		dims[i] = p.dims[i].evaluate(b.variables)
	}
	if p.ellipsis >= 0 {
		dims = slices.Insert(dims, p.ellipsis, b.rest...)
	}
	dtype = b.dtypeOf(p)
	return dtype, dims, dtype != 0 && !slices.Contains(dims, unknown)
}

// describe says what the names in a port's type stand for, as in " with n = 3".
func (b *Binding) describe(p *Port) string {
	var known []string
	if p.dtype == 0 {
		known = append(known, fmt.Sprintf("%s = %v", p.text[:1], b.dtypeOf(p)))
	}
	if p.ellipsis >= 0 && b.restKnown {
		known = append(known, fmt.Sprintf("... = %v", b.rest))
	}
	for _, d := range p.dims {
		if n := d.evaluate(b.variables); n != d.evaluate(nil) {
			known = append(known, fmt.Sprintf("%s = %d", d.text, n))
		}
	}
	if known == nil {
		return ""
	}
	return " with " + strings.Join(slices.Compact(known), ", ")
}
