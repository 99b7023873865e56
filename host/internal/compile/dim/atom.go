package dim

import (
	"cmp"
	"slices"
)

// atom is a factor of a term: a symbol, or an operation on expressions.
type atom struct {
	node
	operation
	args []Expr
}

type operation struct {
	kind     kind
	function *Function // if the kind is opaque
}

type kind uint8

const (
	symbol kind = iota
	product
	quotient
	minimum
	maximum
	broadcast
	opaque
)

// evaluate applies an operation, and reports whether it is defined for a and b.
func (o operation) evaluate(a, b int) (int, bool) {
	switch o.kind {
	case opaque:
		return o.function.Evaluate(a, b)
	case product:
		return mul(a, b)
	case quotient:
		return floorDiv(a, b)
	case minimum:
		return min(a, b), true
	case maximum:
		return max(a, b), true
	}
	if a == 1 {
		return b, true
	}
	return a, a == b || b == 1
}

// Div returns e / f, rounded down. f must not be zero.
func (e Expr) Div(f Expr) Expr {
	if f.Is(Zero) {
		panic(Error("a size is divided by zero"))
	}
	table := tableOf(e, f)
	if table == nil {
		return Const(must(floorDiv(e.constant, f.constant)))
	}
	divisor := f.allTerms()
	switch {
	case e == f:
		return One
	case len(divisor) > 1:
		return table.apply(quotient, e, f)
	}
	// ⌊(q·f + r) / f⌋ = q + ⌊r / f⌋
	var exact, rest []term
	for _, t := range e.allTerms() {
		if q, ok := t.divide(divisor[0]); ok {
			exact = append(exact, q)
		} else {
			rest = append(rest, t)
		}
	}
	q, r := table.polynomial(0, exact), table.polynomial(0, rest)
	switch {
	case r == Zero:
		return q
	case tableOf(r, f) == nil:
		return q.Add(r.Div(f))
	}
	return q.Add(table.apply(quotient, r, f))
}

func (t term) divide(by term) (term, bool) {
	if t.coefficient%by.coefficient != 0 {
		return term{}, false
	}
	factors := slices.Clone(t.factors)
	for _, factor := range by.factors {
		i := slices.Index(factors, factor)
		if i < 0 {
			return term{}, false
		}
		factors = slices.Delete(factors, i, i+1)
	}
	return term{must(floorDiv(t.coefficient, by.coefficient)), factors}, true
}

// CeilDiv returns e / f, rounded up. f must not be zero.
func (e Expr) CeilDiv(f Expr) Expr { return Zero.Sub(Zero.Sub(e).Div(f)) }

// Mod returns the remainder of [Expr.Div], which has the sign of f.
func (e Expr) Mod(f Expr) Expr { return e.Sub(e.Div(f).Mul(f)) }

// Min returns the lesser of e and f.
func (e Expr) Min(f Expr) Expr { return extreme(minimum, e, f) }

// Max returns the greater of e and f.
func (e Expr) Max(f Expr) Expr { return extreme(maximum, e, f) }

func extreme(k kind, e, f Expr) Expr {
	switch {
	case f.neverAbove(e):
		e, f = f, e
	case e.neverAbove(f):
	case k == minimum && tableOf(e, f).Eager:
		if f.Hint() < e.Hint() {
			e, f = f, e
		}
		f.Less(e) // a guard that still holds when they are equal
	default:
		pair := sorted(e, f)
		return tableOf(e, f).apply(k, pair[0], pair[1])
	}
	if k == minimum {
		return e
	}
	return f
}

// Broadcast returns the size that two sizes broadcast to, and whether they do.
// Which of them is 1, if either, is left to each run.
func Broadcast(e, f Expr) (Expr, bool) {
	if t := tableOf(e, f); t != nil && t.Eager {
		return broadcastEagerly(e, f)
	}
	if _, ok := (operation{kind: broadcast}).evaluate(e.Hint(), f.Hint()); !ok {
		return Zero, false
	}
	// Broadcasting is associative, commutative and idempotent, so its normal form
	// is a sorted set.
	members := slices.Compact(sorted(f.appendMembers(e.appendMembers(nil))...))
	if len(members) == 0 {
		return One, true
	}
	result := members[0]
	for _, member := range members[1:] {
		// The atom is what checks each run's sizes, even where the result is known.
		joined := member.sum.table.apply(broadcast, result, member)
		if result.sum != nil {
			result = joined
		}
	}
	return result, true
}

func broadcastEagerly(e, f Expr) (Expr, bool) {
	pair := sorted(e, f)
	switch {
	case e == One || e.Hint() == 1 && f.Hint() != 1:
		return f, e.Is(One)
	case f == One || f.Hint() == 1 && e.Hint() != 1:
		return e, f.Is(One)
	}
	return pair[0], e.Is(f) || e.Is(One) || f.Is(One) // the last two only guard a failure
}

// appendMembers adds the sizes that e is the broadcast of.
func (e Expr) appendMembers(members []Expr) []Expr {
	if e == One {
		return members
	}
	if terms := e.allTerms(); len(terms) == 1 && terms[0].coefficient == 1 && len(terms[0].factors) == 1 {
		if a := terms[0].factors[0]; a.kind == broadcast {
			return a.args[1].appendMembers(a.args[0].appendMembers(members))
		}
	}
	return append(members, e)
}

// sorted orders expressions by age, constants first.
func sorted(list ...Expr) []Expr {
	slices.SortFunc(list, func(e, f Expr) int {
		return cmp.Or(e.slot()-f.slot(), cmp.Compare(e.constant, f.constant))
	})
	return list
}

func (e Expr) slot() int {
	if e.sum == nil {
		return -1
	}
	return e.sum.slot
}
