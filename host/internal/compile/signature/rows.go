package signature

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// This file is what an op declares about its rows, for package rows to build on.

var (
	independentLine = regexp.MustCompile(`^independent\s+(.+)$`)
	paddingLine     = regexp.MustCompile(`^padding\s+(\w+)\s+(\S+)$`)
)

// promises is what the lines "independent" and "padding" say.
type promises struct {
	// independent has names of sizes, and maybe "...".
	independent  []string
	padded, mask string
}

// add reports false for a line that is neither.
func (p *promises) add(line string) bool {
	if m := independentLine.FindStringSubmatch(line); m != nil {
		for name := range strings.SplitSeq(m[1], ",") {
			p.independent = append(p.independent, strings.TrimSpace(name))
		}
		return true
	}
	m := paddingLine.FindStringSubmatch(line)
	if m == nil || p.padded != "" {
		return false
	}
	p.padded, p.mask = m[1], m[2]
	return true
}

func (s *Signature) checkPromises() error {
	for _, name := range s.independent {
		if !slices.ContainsFunc(s.Inputs, func(p Port) bool { return p.has(name) }) {
			return fmt.Errorf("its signature declares %q independent, and no input has such an axis", name)
		}
	}
	isMask := func(p Port) bool { return p.Name == s.mask && p.has(s.padded) }
	if s.padded != "" && !slices.ContainsFunc(slices.Concat(s.Inputs, s.Outputs), isMask) {
		return fmt.Errorf("its signature declares padding along %q, and no tensor %q has that axis", s.padded, s.mask)
	}
	return nil
}

func (p *Port) has(name string) bool {
	return name == "..." && p.ellipsis >= 0 || name != "?" && slices.ContainsFunc(p.dims, func(d size) bool { return d.text == name })
}

// axes returns the port's sizes, with "...0", "...1" and so on for the axes of its ellipsis.
func (p *Port) axes(rest int) []size {
	axes := slices.Clone(p.dims)
	for i := 0; i < rest && p.ellipsis >= 0; i++ {
		axes = slices.Insert(axes, p.ellipsis+i, size{text: "..." + strconv.Itoa(i)})
	}
	return axes
}

// Abstract returns the outputs of a call in an abstract graph, or nil if the signature
// promises too little. An input that is left out is nil.
func (s *Settings) Abstract(g *ir.Graph, inputs []value.Value) []value.Value {
	if s.signature.independent == nil {
		return nil
	}
	c := abstractCall{Signature: s.signature, graph: g, sizes: map[string]dim.Expr{}, dtypes: map[int]abi.DType{}, mask: -1}
	for variable, size := range s.variables {
		if size != unknown {
			c.sizes[c.variables[variable]] = dim.Const(size)
		}
	}
	for i := range c.Inputs {
		if t, given := inputs[i].(*ir.Tensor); given {
			c.receive(&c.Inputs[i], t)
		}
	}
	var outputs []value.Value
	for _, p := range c.Outputs {
		dtype := cmp.Or(p.dtype, c.dtypes[p.variable])
		if !p.shaped || dtype == 0 || p.ellipsis >= 0 && !c.restKnown {
			return nil
		}
		outputs = append(outputs, c.output(&p, dtype))
	}
	return outputs
}

// abstractCall is a [Binding] whose sizes are expressions.
type abstractCall struct {
	*Signature
	graph     *ir.Graph
	sizes     map[string]dim.Expr
	dtypes    map[int]abi.DType
	rest      int
	restKnown bool

	inputs []*ir.Tensor
	axes   [][]size // of each of inputs
	mask   int
}

func (c *abstractCall) receive(p *Port, t *ir.Tensor) {
	if p.dtype == 0 {
		c.dtypes[p.variable] = t.DType
	}
	if p.ellipsis >= 0 && !c.restKnown {
		c.rest, c.restKnown = t.Rank()-len(p.dims), true
	}
	axes := p.axes(c.rest)
	if !p.shaped {
		axes = slices.Repeat([]size{{text: "?"}}, t.Rank())
	}
	fits := len(axes) == t.Rank()
	for i := 0; fits && i < len(axes); i++ {
		if known, seen := c.sizes[axes[i].text]; seen {
			fits = known.Is(t.Shape[i])
		} else if axes[i].text != "?" {
			c.sizes[axes[i].text] = t.Shape[i]
		}
	}
	if !fits {
		ir.Fail("%q is declared %s, and is %v", p.Name, p.text, t)
	}
	if p.Name == c.Signature.mask {
		c.mask = len(c.inputs)
	}
	c.inputs, c.axes = append(c.inputs, t), append(c.axes, axes)
}

func (c *abstractCall) output(p *Port, dtype abi.DType) *ir.Tensor {
	axes, step := p.axes(c.rest), ir.HostStep{Mask: c.mask, IsMask: p.Name == c.Signature.mask}
	for _, from := range c.axes {
		routes := make([]ir.Route, len(from))
		for i, d := range from {
			name := d.text
			if strings.HasPrefix(name, "...") {
				name = "..."
			}
			to := slices.IndexFunc(axes, func(e size) bool { return e.text == d.text })
			routes[i] = ir.Route{To: to, Independent: slices.Contains(c.independent, name), Masked: name == c.padded}
		}
		step.Routes = append(step.Routes, routes)
	}
	shape := lists.Map(axes, c.sizeOf)
	return c.graph.HostStep(step, dtype, shape, c.inputs...)
}

// sizeOf is [size.evaluate] for expressions. What no input settles, the op chooses.
func (c *abstractCall) sizeOf(d size) dim.Expr {
	if known, seen := c.sizes[d.text]; seen {
		return known
	}
	if len(d.terms) == 0 {
		return c.graph.ChooseSize(false)
	}
	var sum, product dim.Expr
	for _, t := range d.terms {
		n := dim.Const(t.number)
		if t.variable != unknown {
			name := c.variables[t.variable]
			if _, seen := c.sizes[name]; !seen {
				c.sizes[name] = c.graph.ChooseSize(name == c.padded)
			}
			n = c.sizes[name]
		}
		switch t.operator {
		case '+':
			sum, product = sum.Add(product), n
		case '-':
			sum, product = sum.Add(product), n.Times(-1)
		case '*':
			product = product.Mul(n)
		case '/':
			product = product.Div(n)
		}
	}
	return sum.Add(product).Max(dim.Zero)
}
