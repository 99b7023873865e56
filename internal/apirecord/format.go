package main

import (
	"fmt"
	"go/types"
	"iter"
	"strings"
)

// format writes a type without the names of parameters, which no caller depends on. It
// records each of the module's types that it meets: internal ones reach users that way.
func (r *record) format(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if p := t.Obj().Pkg(); p != nil && strings.HasPrefix(p.Path(), module) {
			r.object(t.Obj())
			if isHidden(t.Obj()) {
				return r.name(t.Obj())
			}
		}
	case *types.Pointer:
		return "*" + r.format(t.Elem())
	case *types.Slice:
		return "[]" + r.format(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), r.format(t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", r.format(t.Key()), r.format(t.Elem()))
	case *types.Chan:
		r.format(t.Elem())
	case *types.Signature:
		return "func" + r.signature(t)
	case *types.Interface:
		if !t.Empty() && !t.IsImplicit() {
			return "interface{" + r.members(t) + "}"
		}
	}
	return types.TypeString(t, shortPath)
}

func (r *record) signature(s *types.Signature) string {
	typeOf := func(v *types.Var) string { return r.format(v.Type()) }
	parameters, results := each(s.Params().Variables(), typeOf), each(s.Results().Variables(), typeOf)
	if last := len(parameters) - 1; s.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	text := r.parameters(s.TypeParams()) + "(" + strings.Join(parameters, ", ") + ")"
	if len(results) > 1 {
		return text + " (" + strings.Join(results, ", ") + ")"
	}
	return strings.Join(append([]string{text}, results...), " ")
}

func (r *record) parameters(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	return "[" + strings.Join(each(list.TypeParams(), func(p *types.TypeParam) string {
		return p.Obj().Name() + " " + r.format(p.Constraint())
	}), ", ") + "]"
}

func (r *record) members(t *types.Interface) string {
	members := each(t.Methods(), func(m *types.Func) string {
		if !m.Exported() {
			return "unexported"
		}
		return m.Name() + r.signature(m.Signature())
	})
	if !t.IsMethodSet() {
		members = append(members, each(t.EmbeddedTypes(), r.format)...)
	}
	return strings.Join(members, "; ")
}

func each[T any](items iter.Seq[T], format func(T) string) (texts []string) {
	for item := range items {
		texts = append(texts, format(item))
	}
	return texts
}
