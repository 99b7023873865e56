package lower

import "github.com/tenon-runtime/tenon/host/internal/value"

// Operator is one entry of the operator table.
type Operator struct {
	// HostReason tells the reader of a plan why the operator takes a step of the host, if it takes one.
	HostReason string
	// Attributes are all that Lower understands. A node with any other is refused,
	// since ignoring one could give a wrong answer.
	Attributes []string
	// Lower returns the node's outputs. It may leave out those that are not wanted.
	Lower func(*Context) []value.Value
}

// Table is the operators that a model may use.
type Table interface {
	// Lookup returns an operator by [QualifiedName], or nil.
	Lookup(name string) *Operator
	// NewestOpset returns the last version of a domain whose meaning is known, or
	// false if the domain is not versioned that way.
	NewestOpset(domain string) (int, bool)
}

// QualifiedName is an operator's name, after its domain and "::" if it has one.
func QualifiedName(domain, op string) string {
	if domain == "" {
		return op
	}
	return domain + "::" + op
}

// forward makes each output the input at its index.
var forward = &Operator{Lower: func(c *Context) []value.Value { return c.inputs }}

// firstGiven yields its first input, or its second if that one is empty.
var firstGiven = &Operator{Lower: func(c *Context) []value.Value {
	if c.Given(0) {
		return c.inputs
	}
	return c.inputs[1:]
}}
