package dim_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

// formula is an expression, and the same arithmetic with nothing simplified. Floats are
// exact for numbers this small, and NaN is what is undefined.
type formula struct {
	expr  dim.Expr
	plain func(symbols []int) float64
}

type operation struct {
	symbolic func(a, b dim.Expr) dim.Expr
	plain    func(a, b float64) float64
	defined  func(a, b float64) bool // nil if it always is
}

func nonZero(_, b float64) bool { return b != 0 }

func pick[T any](condition bool, a, b T) T {
	if condition {
		return a
	}
	return b
}

var operations = []operation{
	{dim.Expr.Add, func(a, b float64) float64 { return a + b }, nil},
	{dim.Expr.Sub, func(a, b float64) float64 { return a - b }, nil},
	{dim.Expr.Mul, func(a, b float64) float64 { return a * b }, nil},
	{dim.Expr.Min, math.Min, nil},
	{dim.Expr.Max, math.Max, nil},
	{dim.Expr.Div, func(a, b float64) float64 { return math.Floor(a / b) }, nonZero},
	{dim.Expr.CeilDiv, func(a, b float64) float64 { return math.Ceil(a / b) }, nonZero},
	{dim.Expr.Mod, func(a, b float64) float64 { return a - b*math.Floor(a/b) }, nonZero},
	{
		func(a, b dim.Expr) dim.Expr { return pick(a.Less(b), a.Plus(1), b) },
		func(a, b float64) float64 { return pick(a < b, a+1, b) }, nil,
	},
	{
		func(a, b dim.Expr) dim.Expr { return pick(a.Is(b), dim.One, a) },
		func(a, b float64) float64 { return pick(a == b, 1, a) }, nil,
	},
	{
		func(a, b dim.Expr) dim.Expr { joint, _ := dim.Broadcast(a, b); return joint },
		func(a, b float64) float64 { return pick(a == 1, b, a) },
		func(a, b float64) bool { return a == b || a == 1 || b == 1 },
	},
}

func (o operation) on(a, b formula) func([]int) float64 {
	return func(symbols []int) float64 {
		x, y := a.plain(symbols), b.plain(symbols)
		if o.defined != nil && !o.defined(x, y) {
			return math.NaN()
		}
		return o.plain(x, y)
	}
}

// drawSymbols returns two sizes and an integer.
func drawSymbols(r *rand.Rand) []int { return []int{r.IntN(6), r.IntN(6), r.IntN(11) - 5} }

func drawFormulas(r *rand.Rand, table *dim.Table, hints []int) (formulas []formula) {
	for i, symbol := range []dim.Expr{table.Size(hints[0]), table.Size(hints[1]), table.Integer(hints[2])} {
		n := r.IntN(9) - 3
		formulas = append(formulas,
			formula{symbol, func(symbols []int) float64 { return float64(symbols[i]) }},
			formula{dim.Const(n), func([]int) float64 { return float64(n) }})
	}
	for range 10 {
		o, a, b := operations[r.IntN(len(operations))], formulas[r.IntN(len(formulas))], formulas[r.IntN(len(formulas))]
		if plain := o.on(a, b); math.Abs(plain(hints)) < 1000 {
			formulas = append(formulas, formula{o.symbolic(a.expr, b.expr), plain})
		}
	}
	return formulas
}

func TestExpressionsEqualPlainArithmeticWhereTheirGuardsHold(t *testing.T) {
	const seeds, draws = 3000, 20
	held := 0
	for seed := range uint64(seeds) {
		r, table := rand.New(rand.NewPCG(seed, 0)), dim.NewTable()
		symbols := drawSymbols(r)
		formulas := drawFormulas(r, table, symbols)
		for draw := range draws {
			values, ok := table.Evaluate(symbols)
			if !ok && draw == 0 {
				t.Fatalf("seed %d: the hints %v break a guard", seed, symbols)
			}
			for i, f := range pick(ok, formulas, nil) {
				if got, want := values.Of(f.expr), f.plain(symbols); float64(got) != want {
					t.Fatalf("seed %d: formula %d is %d at %v, want %v", seed, i, got, symbols, want)
				}
			}
			held, symbols = held+pick(ok, 1, 0), drawSymbols(r)
		}
	}
	if held < seeds*draws/4 {
		t.Errorf("the guards held for only %d of %d draws", held, seeds*draws)
	}
}
