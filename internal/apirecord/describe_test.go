package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"testing"
)

func describeSource(t *testing.T, source string) []string {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", "package p; "+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	p, err := new(types.Config).Check(module+"p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return describe([]*types.Package{p})
}

func TestABreakAndNothingElseRemovesALine(t *testing.T) {
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int) {}", "func F(b int) {}; func G() {}", false},
		{"type T struct{ A, b int }", "type T struct{ A, C int }; func (T) M() {}", false},
		{"type T struct{ A *T }; func F(T) {}", "type T = t; type t struct{ A *t }; func F(t) {}", false},
		{"type T = t; type t struct{ A int }", "type T = u; type u struct{ A int }", false},
		{"func F([]int) {}", "func F(...int) {}", true},
		{"func F[T int | uint](T) {}", "func F[T int](T) {}", true},
		{"type C interface{ int | uint }", "type C interface{ int }", true},
		{"const A, B = 0, 1", "const B, A = 0, 1", true},
		{"var V int", "var V uint", true},
		{"type I interface{ M() }", "type I interface{ M(); N() }", true},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{"type T struct{ a int }", "type T struct{ a []int }", true},
		{"type T struct{ A int `toml:\"a\"` }", "type T struct{ A int `toml:\"b\"` }", true},
		{"type T = t; type t struct{ A int }", "type T = t; type t struct{ B int }", true},
		{"type T struct{ *t }; type t struct{ *T; A int }", "type T struct{ *t }; type t struct{ *T }", true},
		{"func F() []*t { return nil }; type t int; func (t) M() {}", "func F() []*t { return nil }; type t int", true},
	} {
		after := describeSource(t, c.after)
		removed := slices.DeleteFunc(describeSource(t, c.before), func(line string) bool { return slices.Contains(after, line) })
		if len(removed) > 0 != c.breaks {
			t.Errorf("from %s to %s: removed %q", c.before, c.after, removed)
		}
	}
}
