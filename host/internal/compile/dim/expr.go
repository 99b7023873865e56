// Package dim is integer arithmetic on sizes that are not known until a run.
//
// An [Expr] is a polynomial over atoms: the symbols of a [Table], and the few
// operations that polynomials cannot express. Expressions are kept in a normal
// form and interned, so == finds those that are equal by algebra.
//
// Every expression also has a hint: its value for the inputs at hand. Asking a
// question of one answers it from the hints, and records a guard that the answer
// must still hold. A run whose sizes break a guard needs another compilation.
package dim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/internal/lists"
)

// Expr is an integer expression. The zero Expr is 0.
type Expr struct {
	constant int
	sum      *sum // nil if the expression is a constant
}

// sum is the variable part of a polynomial.
type sum struct {
	node
	terms []term // sorted by factors
}

type term struct {
	coefficient int
	factors     []*atom // sorted by slot
}

// Const returns the constant n.
func Const(n int) Expr { return Expr{constant: n} }

// Consts returns each n as a constant.
func Consts(ns ...int) []Expr { return lists.Map(ns, Const) }

// The commonest constants.
var (
	Zero = Const(0)
	One  = Const(1)
)

// Constant returns the value of an expression that has only one.
func (e Expr) Constant() (int, bool) { return e.constant, e.sum == nil }

// Hint is the value for the inputs at hand. It records no guard, so it may steer
// a heuristic or fill a message, but must not decide a result.
func (e Expr) Hint() int {
	if e.sum == nil {
		return e.constant
	}
	return must(add(e.constant, e.sum.hint))
}

// String gives the hint, which is what a user who reads an error knows about.
func (e Expr) String() string { return fmt.Sprint(e.Hint()) }

// Add returns e + f.
func (e Expr) Add(f Expr) Expr {
	constant := must(add(e.constant, f.constant))
	if e.sum == nil || f.sum == nil {
		return Expr{constant, cmp.Or(e.sum, f.sum)}
	}
	return e.sum.table.polynomial(constant, slices.Concat(e.sum.terms, f.sum.terms))
}

// Plus returns e + n.
func (e Expr) Plus(n int) Expr { return e.Add(Const(n)) }

// Sub returns e − f.
func (e Expr) Sub(f Expr) Expr { return e.Add(f.Times(-1)) }

// Times returns e · n.
func (e Expr) Times(n int) Expr { return e.Mul(Const(n)) }

// maxTerms stops a chain of products of sums from growing exponentially.
const maxTerms = 64

// Mul returns e · f.
func (e Expr) Mul(f Expr) Expr {
	table := tableOf(e, f)
	if table == nil {
		return Const(must(mul(e.constant, f.constant)))
	}
	left, right := e.allTerms(), f.allTerms()
	if len(left) > 1 && len(right) > 1 && len(left)*len(right) > maxTerms {
		return table.apply(product, e, f)
	}
	var terms []term
	for _, a := range left {
		for _, b := range right {
			factors := slices.Concat(a.factors, b.factors)
			slices.SortFunc(factors, bySlot)
			terms = append(terms, term{must(mul(a.coefficient, b.coefficient)), factors})
		}
	}
	return table.polynomial(0, terms)
}

// Product multiplies a list, such as a shape.
func Product(list []Expr) Expr {
	result := One
	for _, e := range list {
		result = result.Mul(e)
	}
	return result
}

// allTerms returns the terms of e, with its constant as one that has no factor.
func (e Expr) allTerms() []term {
	var terms []term
	if e.sum != nil {
		terms = slices.Clip(e.sum.terms)
	}
	if e.constant != 0 {
		terms = append(terms, term{coefficient: e.constant})
	}
	return terms
}

func tableOf(list ...Expr) *Table {
	for _, e := range list {
		if e.sum != nil {
			return e.sum.table
		}
	}
	return nil
}

func bySlot(a, b *atom) int { return a.slot - b.slot }
