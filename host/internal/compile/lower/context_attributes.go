package lower

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// Has reports whether the node has an attribute.
func (c *Context) Has(name string) bool { return c.node.attributes[name] != nil }

// Require fails unless the node has all the attributes.
func (c *Context) Require(names ...string) {
	for _, name := range names {
		if !c.Has(name) {
			ir.Fail("it lacks the attribute %s", name)
		}
	}
}

// Attribute returns an attribute, which must be of type T, or else fallback.
func Attribute[T any](c *Context, name string, fallback T) T {
	if !c.Has(name) {
		return fallback
	}
	v, ok := c.node.attributes[name].(T)
	if !ok {
		ir.Fail("expected the attribute %s to be %T, got %T", name, v, c.node.attributes[name])
	}
	return v
}

// Int returns an integer attribute, or else fallback.
func (c *Context) Int(name string, fallback int) int { return int(Attribute(c, name, int64(fallback))) }

// Flag returns an integer attribute that means true or false, or else fallback.
func (c *Context) Flag(name string, fallback bool) bool {
	if !c.Has(name) {
		return fallback
	}
	return c.Int(name, 0) != 0
}

// Float returns a float attribute, or else fallback rounded as it would be stored.
func (c *Context) Float(name string, fallback float64) float64 {
	return float64(Attribute(c, name, float32(fallback)))
}

// Text returns a string attribute, or else fallback.
func (c *Context) Text(name, fallback string) string { return Attribute(c, name, fallback) }

// Choice returns a string attribute that must be one of the choices, the first of
// which is the default.
func (c *Context) Choice(name string, choices ...string) string {
	choice := c.Text(name, choices[0])
	if !slices.Contains(choices, choice) {
		ir.Unsupported("expected %s to be one of %q, got %q", name, choices, choice)
	}
	return choice
}

// DType returns an attribute that is an element type, or else fallback.
func (c *Context) DType(name string, fallback abi.DType) abi.DType {
	n := c.Int(name, int(fallback))
	if dtype := abi.DType(n); int(dtype) == n && dtype.Valid() {
		return dtype
	}
	ir.Unsupported("%s is the element type %d", name, n)
	return 0
}

// IntList returns an attribute of integers, or else fallback.
func (c *Context) IntList(name string, fallback ...int) []int {
	return numbers[int64](c, name, fallback)
}

// FloatList returns an attribute of floats, or else fallback.
func (c *Context) FloatList(name string, fallback ...float64) []float64 {
	return numbers[float32](c, name, fallback)
}

func numbers[Stored int64 | float32, T int | float64](c *Context, name string, fallback []T) []T {
	if !c.Has(name) {
		return fallback
	}
	return lists.Convert[T](Attribute[[]Stored](c, name, nil))
}

// TextList returns an attribute of strings, or else fallback.
func (c *Context) TextList(name string, fallback ...string) []string {
	return Attribute(c, name, fallback)
}

// Tensor returns a tensor attribute, or nil.
func (c *Context) Tensor(name string) *ir.Tensor {
	if constant := Attribute[*ir.Constant](c, name, nil); constant != nil {
		return c.Constant(constant)
	}
	return nil
}

// Body returns a graph attribute, which the node must have.
func (c *Context) Body(name string) *Body {
	c.Require(name)
	return Attribute[*Body](c, name, nil)
}
