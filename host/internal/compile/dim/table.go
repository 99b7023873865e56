package dim

import (
	"encoding/binary"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// Table holds the symbols, expressions and guards of one compilation. Once that is
// over, [Table.Evaluate] is safe for concurrent use.
type Table struct {
	// Label says who is asking. Each new guard keeps it, for [Table.Broken].
	Label string
	// Eager has [Expr.Min] and [Broadcast] pick an operand under a guard. Sizes are then simpler,
	// and serve fewer inputs.
	Eager bool

	// slots has each *atom and *sum, after all that it is made of.
	slots  []any
	sums   map[string]*sum
	atoms  map[atomKey]Expr
	guards map[guard]string
}

// node is what atoms and sums have in common.
type node struct {
	table  *Table
	slot   int
	hint   int
	bounds bounds
}

type atomKey struct {
	operation
	a, b Expr
}

// NewTable returns a table with no symbols.
func NewTable() *Table {
	return &Table{sums: map[string]*sum{}, atoms: map[atomKey]Expr{}, guards: map[guard]string{}}
}

// Size returns a new symbol for a dimension of a tensor.
func (t *Table) Size(hint int) Expr {
	return t.newAtom(operation{kind: symbol}, nil, hint, bounds{0, abi.MaxElements})
}

// Integer returns a new symbol for any integer.
func (t *Table) Integer(hint int) Expr {
	return t.newAtom(operation{kind: symbol}, nil, hint, unbounded)
}

func (t *Table) apply(k kind, a, b Expr) Expr { return t.atomOf(atomKey{operation{kind: k}, a, b}) }

func (t *Table) atomOf(key atomKey) Expr {
	if _, ok := t.atoms[key]; !ok {
		a, b := key.a, key.b
		hint := must(key.evaluate(a.Hint(), b.Hint()))
		t.atoms[key] = t.newAtom(key.operation, []Expr{a, b}, hint, key.kind.bounds(a.bounds(), b.bounds()))
	}
	return t.atoms[key]
}

func (t *Table) newAtom(o operation, args []Expr, hint int, b bounds) Expr {
	a := &atom{node{t, len(t.slots), hint, b}, o, args}
	t.slots = append(t.slots, a)
	return t.polynomial(0, []term{{1, []*atom{a}}})
}

// polynomial returns the normal form of a constant plus terms.
func (t *Table) polynomial(constant int, terms []term) Expr {
	slices.SortFunc(terms, func(a, b term) int { return slices.CompareFunc(a.factors, b.factors, bySlot) })
	var merged []term
	for _, next := range terms {
		switch last := len(merged) - 1; {
		case len(next.factors) == 0:
			constant = must(add(constant, next.coefficient))
		case last >= 0 && slices.Equal(merged[last].factors, next.factors):
			merged[last].coefficient = must(add(merged[last].coefficient, next.coefficient))
		default:
			merged = append(merged, next)
		}
	}
	merged = slices.DeleteFunc(merged, func(x term) bool { return x.coefficient == 0 })
	if len(merged) == 0 {
		return Const(constant)
	}
	return Expr{constant, t.intern(merged)}
}

func (t *Table) intern(terms []term) *sum {
	var key []byte
	for _, x := range terms {
		key = binary.AppendVarint(key, int64(x.coefficient))
		key = binary.AppendUvarint(key, uint64(len(x.factors)))
		for _, factor := range x.factors {
			key = binary.AppendUvarint(key, uint64(factor.slot))
		}
	}
	if s, ok := t.sums[string(key)]; ok {
		return s
	}
	s := &sum{node{table: t, slot: len(t.slots)}, terms}
	s.hint = must(s.evaluate(func(a *atom) int { return a.hint }))
	for _, x := range terms {
		b := exactly(x.coefficient)
		for _, factor := range x.factors {
			b = b.times(factor.bounds)
		}
		s.bounds = s.bounds.plus(b)
	}
	t.sums[string(key)] = s
	t.slots = append(t.slots, s)
	return s
}

func (s *sum) evaluate(valueOf func(*atom) int) (total int, ok bool) {
	for _, x := range s.terms {
		n := x.coefficient
		for _, factor := range x.factors {
			if n, ok = mul(n, valueOf(factor)); !ok {
				return 0, false
			}
		}
		if total, ok = add(total, n); !ok {
			return 0, false
		}
	}
	return total, true
}

// Mentions reports whether e is made with the given symbol.
func (e Expr) Mentions(symbol Expr) bool {
	wanted := symbol.sum.terms[0].factors[0]
	// Expressions share their parts, and the paths to one can be exponentially many.
	seen := map[*atom]bool{}
	var visit func(Expr)
	visit = func(e Expr) {
		for _, x := range e.allTerms() {
			for _, a := range x.factors {
				if !seen[a] {
					seen[a] = true
					for _, arg := range a.args {
						visit(arg)
					}
				}
			}
		}
	}
	visit(e)
	return seen[wanted]
}

// Values gives every expression of a table its value for one run.
type Values []int

// Of returns the value of e.
func (v Values) Of(e Expr) int {
	if e.sum == nil {
		return e.constant
	}
	return e.constant + v[e.sum.slot]
}

// All returns the value of each expression.
func (v Values) All(list []Expr) []int { return lists.Map(list, v.Of) }

// Evaluate takes a value for each symbol, in the order in which they were made. It
// reports false if a guard does not hold or an operation is undefined.
func (t *Table) Evaluate(symbols []int) (Values, bool) {
	values, _, ok := t.check(symbols)
	return values, ok
}

// Broken reports whether Evaluate would fail, and gives the label of a guard that does not hold.
func (t *Table) Broken(symbols []int) (label string, broken bool) {
	_, label, ok := t.check(symbols)
	return label, !ok
}

func (t *Table) check(symbols []int) (_ Values, label string, ok bool) {
	values := make(Values, len(t.slots))
	valueOf := func(a *atom) int { return values[a.slot] }
	for i, slot := range t.slots {
		ok := true
		switch x := slot.(type) {
		case *sum:
			values[i], ok = x.evaluate(valueOf)
		case *atom:
			if x.kind == symbol {
				values[i], symbols = symbols[0], symbols[1:]
			} else {
				values[i], ok = x.evaluate(values.Of(x.args[0]), values.Of(x.args[1]))
			}
		}
		if !ok {
			return nil, "the arithmetic of some size", false
		}
	}
	for g, label := range t.guards {
		if g.relation.holds(values.Of(g.a), values.Of(g.b)) != g.answer {
			return nil, label, false
		}
	}
	return values, "", true
}
