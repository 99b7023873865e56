package dim_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
)

func TestEqualByAlgebra(t *testing.T) {
	table := dim.NewTable()
	b, s, two := table.Size(2), table.Size(7), dim.Const(2)
	broadcast := func(e, f dim.Expr) dim.Expr {
		joint, _ := dim.Broadcast(e, f)
		return joint
	}
	twin := table.Size(7)
	for name, pair := range map[string][2]dim.Expr{
		"difference of squares": {b.Add(s).Mul(b.Sub(s)), b.Mul(b).Sub(s.Mul(s))},
		"cancelling":            {s.Plus(3).Sub(s), dim.Const(3)},
		"a reshape's −1":        {b.Mul(s).Times(768).Div(b.Times(64)), s.Times(12)},
		"a remainder":           {s.Times(4).Plus(7).Mod(two), dim.One},
		"rounding down":         {dim.Const(-7).Div(two), dim.Const(-4)},
		"rounding up":           {s.Times(2).Plus(1).CeilDiv(two), s.Plus(1)},
		"sizes are not below 0": {s.Max(dim.Zero), s},
		"a slice to the end":    {s.Min(dim.Const(math.MaxInt)), s},
		"a slice of a cache":    {s.Add(b).Min(s), s},
		"minima commute":        {s.Min(b), b.Min(s)},
		"broadcasts are sets":   {broadcast(broadcast(twin, s), twin), broadcast(s, twin)},
		"a known broadcast":     {broadcast(s, dim.Const(7)), dim.Const(7)},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s: the two expressions differ", name)
		}
	}
	if s == twin {
		t.Error("two symbols are equal because their hints are")
	}
}

func TestUndefinedArithmeticPanicsWithAnError(t *testing.T) {
	table := dim.NewTable()
	huge, empty := table.Integer(math.MaxInt/2+1), table.Size(0)
	for name, f := range map[string]func(){
		"sum":      func() { huge.Add(huge) },
		"product":  func() { huge.Mul(huge) },
		"negation": func() { dim.Const(math.MinInt).Times(-1) },
		"division": func() { huge.Div(empty) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if _, ok := recover().(dim.Error); !ok {
					t.Error("there was no dim.Error")
				}
			}()
			f()
		})
	}
}

func TestGuards(t *testing.T) {
	halve := &dim.Function{Evaluate: func(n, _ int) (int, bool) { return n / 2, n%2 == 0 }}
	shapes := func(a, b dim.Expr) ([]dim.Expr, []dim.Expr) { return []dim.Expr{a}, []dim.Expr{b} }
	for name, c := range map[string]struct {
		ask         func(a, b dim.Expr) // both are 4
		kept, broke []int
	}{
		"Is":          {func(a, b dim.Expr) { a.Is(b) }, []int{9, 9}, []int{4, 5}},
		"Less":        {func(a, _ dim.Expr) { a.Less(dim.Const(6)) }, []int{5, 0}, []int{6, 0}},
		"Static":      {func(a, _ dim.Expr) { a.Static() }, []int{4, 0}, []int{3, 4}},
		"Assume":      {func(a, b dim.Expr) { dim.Assume(shapes(a, b)) }, []int{1, 1}, []int{1, 4}},
		"not assumed": {func(a, b dim.Expr) { dim.Assume(shapes(a, b.Plus(1))) }, []int{5, 4}, nil},
		"Alike":       {func(a, b dim.Expr) { dim.Alike(shapes(a, b)) }, []int{1, 2}, nil},
		"Broadcast":   {func(a, b dim.Expr) { dim.Broadcast(a, b) }, []int{1, 8}, []int{2, 3}},
		"Div":         {func(a, b dim.Expr) { a.Mul(b).Div(b) }, []int{0, 3}, []int{3, 0}},
		"overflow":    {func(a, b dim.Expr) { a.Mul(b) }, []int{1 << 30, 1 << 30}, []int{1 << 32, 1 << 32}},
		"Function":    {func(a, b dim.Expr) { halve.Call(a, b) }, []int{10, 0}, []int{11, 0}},
	} {
		table := dim.NewTable()
		c.ask(table.Size(4), table.Size(4))
		if _, ok := table.Evaluate(c.kept); !ok {
			t.Errorf("%s: %v broke a guard", name, c.kept)
		}
		if c.broke == nil {
			continue
		}
		if _, ok := table.Evaluate(c.broke); ok {
			t.Errorf("%s: %v broke no guard", name, c.broke)
		}
	}
}

func TestASizeOfOneIsNotTakenForABroadcast(t *testing.T) {
	if dim.Alike([]dim.Expr{dim.NewTable().Size(1)}, dim.Consts(1)) {
		t.Error("a batch of 1 looks like the constant 1")
	}
}

func TestMentions(t *testing.T) {
	table := dim.NewTable()
	a, b := table.Size(3), table.Size(5)
	if e := a.Div(dim.Const(2)).Add(b).Sub(b); !e.Mentions(a) || e.Mentions(b) {
		t.Errorf("⌊a/2⌋ + b − b mentions a: %t, b: %t", e.Mentions(a), e.Mentions(b))
	}
}

// The padding of a stack of causal convolutions makes such sizes.
func TestMentionsInDeeplySharedExpression(t *testing.T) {
	table := dim.NewTable()
	length, batch := table.Size(1000), table.Size(2)
	size := length
	for range 100 {
		size = size.Div(dim.Const(2)).Add(size.CeilDiv(dim.Const(2)))
	}
	if !size.Mentions(length) || size.Mentions(batch) {
		t.Error("the size is made with the length, and not with the batch")
	}
}
