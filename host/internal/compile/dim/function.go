package dim

// Function is arithmetic that expressions know nothing about, such as that of floats
// by their bits. Calls of one *Function with equal arguments are equal.
type Function struct {
	// Evaluate returns the result, and reports whether it is defined for a and b.
	Evaluate func(a, b int) (int, bool)
}

// Call returns f(a, b), which must be defined for the hints.
func (f *Function) Call(a, b Expr) Expr {
	table := tableOf(a, b)
	if table == nil {
		return Const(must(f.Evaluate(a.constant, b.constant)))
	}
	return table.atomOf(atomKey{operation{opaque, f}, a, b})
}
