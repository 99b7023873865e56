package main

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// record collects the facts about what users can name or reach.
type record struct {
	lines []string
	seen  map[types.Object]bool
	// aliases has the public alias of each hidden type.
	aliases map[types.Object]types.Object
}

func describe(packages []*types.Package) []string {
	r := record{seen: map[types.Object]bool{}, aliases: map[types.Object]types.Object{}}
	var exported []types.Object
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			object := p.Scope().Lookup(name)
			if !object.Exported() {
				continue
			}
			_, isType := object.(*types.TypeName)
			if t, ok := types.Unalias(object.Type()).(*types.Named); ok && isType && isHidden(t.Obj()) && r.aliases[t.Obj()] == nil {
				r.aliases[t.Obj()], object = object, t.Obj()
			}
			exported = append(exported, object)
		}
	}
	for _, object := range exported {
		r.object(object)
	}
	slices.Sort(r.lines)
	return r.lines
}

func (r *record) add(name, format string, args ...any) {
	r.lines = append(r.lines, name+" "+fmt.Sprintf(format, args...))
}

func shortPath(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) }

// isHidden reports whether users cannot write an object's own name.
func isHidden(object types.Object) bool {
	return object.Pkg() != nil && (!object.Exported() || isInternal(object.Pkg().Path()))
}

// name is what users call an object. It has no internal path, so moving a package changes no line.
func (r *record) name(object types.Object) string {
	if alias := r.aliases[object]; alias != nil {
		object = alias
	}
	if isHidden(object) {
		return "hidden." + object.Name()
	}
	return shortPath(object.Pkg()) + "." + object.Name()
}

func (r *record) object(object types.Object) {
	if r.seen[object] {
		return
	}
	r.seen[object] = true
	name := r.name(object)
	switch o := object.(type) {
	case *types.Const:
		r.add(name, "const %s = %s", r.format(o.Type()), o.Val().ExactString())
	case *types.Var:
		r.add(name, "var %s", r.format(o.Type()))
	case *types.Func:
		r.add(name, "%s", r.format(o.Type()))
	case *types.TypeName:
		if named, ok := o.Type().(*types.Named); ok {
			r.named(name, named)
		} else {
			r.add(name, "type = %s", r.format(types.Unalias(o.Type())))
		}
	}
}

func (r *record) named(name string, t *types.Named) {
	declaration := "type" + r.parameters(t.TypeParams())
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		if types.Comparable(t) {
			declaration += " comparable"
		}
		r.add(name, "%s struct", declaration)
		r.fields(name, t, underlying, nil)
	case *types.Interface:
		// One line has it all, since a new method breaks whoever implements it.
		r.add(name, "%s %s", declaration, r.format(underlying))
		return
	default:
		r.add(name, "%s %s", declaration, r.format(underlying))
	}
	onValues := types.NewMethodSet(t)
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if m := method.Obj(); m.Exported() {
			kind := "method"
			if onValues.Lookup(nil, m.Name()) == nil {
				kind = "pointer method"
			}
			r.add(name+"."+m.Name(), "%s %s", kind, r.format(m.Type()))
		}
	}
}

// fields adds those of s that owner has, be s its own struct or one embedded in it.
func (r *record) fields(name string, owner *types.Named, s *types.Struct, within []*types.Struct) {
	if slices.Contains(within, s) {
		return
	}
	for i := range s.NumFields() {
		field := s.Field(i)
		if found, _, _ := types.LookupFieldOrMethod(owner, true, nil, field.Name()); found == field {
			r.add(name+"."+field.Name(), "field %s", strings.TrimSpace(r.format(field.Type())+" "+s.Tag(i)))
		}
		embedded := field.Type()
		if pointer, ok := embedded.(*types.Pointer); ok {
			embedded = pointer.Elem()
		}
		if inner, ok := embedded.Underlying().(*types.Struct); ok && field.Embedded() {
			r.fields(name, owner, inner, append(within, s))
		}
	}
}
