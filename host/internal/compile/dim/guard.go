package dim

import (
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/internal/lists"
)

// guard is a question that compilation asked, and the answer that it relied on.
type guard struct {
	relation relation
	a, b     Expr
	answer   bool
}

type relation uint8

const (
	equal relation = iota
	less
)

func (r relation) holds(a, b int) bool {
	if r == equal {
		return a == b
	}
	return a < b
}

func (r relation) ask(a, b Expr) bool {
	answer := r.holds(a.Hint(), b.Hint())
	if a.sum != b.sum {
		t := tableOf(a, b)
		t.guards[guard{r, a, b, answer}] = t.Label
	}
	return answer
}

// Attempt calls try, and keeps the guards that it records only if it succeeds. Nothing
// that a failed attempt has learnt may be used.
func (t *Table) Attempt(try func() bool) (succeeded bool) {
	earlier := t.guards
	t.guards = map[guard]string{}
	defer func() {
		if succeeded {
			maps.Copy(earlier, t.guards)
		}
		t.guards = earlier
	}()
	return try()
}

// Is reports whether e equals f, and guards the answer.
func (e Expr) Is(f Expr) bool { return equal.ask(e, f) }

// Less reports whether e is less than f, and guards the answer.
func (e Expr) Less(f Expr) bool { return !f.neverAbove(e) && less.ask(e, f) }

// Static returns the value of e, and guards that it stays so. Every other value
// then needs a compilation of its own, so it is for what chooses structure.
func (e Expr) Static() int {
	e.Is(Const(e.Hint()))
	return e.Hint()
}

// Statics is [Expr.Static] for each of a list.
func Statics(list []Expr) []int { return lists.Map(list, Expr.Static) }

// Hints is [Expr.Hint] for each of a list.
func Hints(list []Expr) []int { return lists.Map(list, Expr.Hint) }

// Constants returns the values of a list, if every one is a constant.
func Constants(list []Expr) ([]int, bool) {
	return Hints(list), tableOf(list...) == nil
}

// Alike reports whether two shapes look equal, and guards nothing. A size that only
// happens to be 1 now does not look like the constant 1: batches come in other sizes.
func Alike(a, b []Expr) bool {
	return slices.EqualFunc(a, b, func(e, f Expr) bool { return e.Hint() == f.Hint() && (e == One) == (f == One) })
}

// Assume is for an optimisation that needs two shapes to be equal. If they are
// [Alike], it guards that they are equal. Otherwise it guards nothing, since going
// without the optimisation is always right.
func Assume(a, b []Expr) bool { return Alike(a, b) && slices.EqualFunc(a, b, Expr.Is) }
