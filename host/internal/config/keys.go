package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/agnivade/levenshtein"
)

// document checks a parsed file against a Go type. The library alone would not do:
// it ignores the case of keys, and a number or a string given for a map.
type document struct {
	path string
	meta *toml.MetaData
}

// entry is a value that is not yet decoded.
type entry struct {
	key   toml.Key
	value toml.Primitive
}

func (d document) check(e entry, t reflect.Type) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	var raw any
	if err := d.meta.PrimitiveDecode(e.value, &raw); err != nil {
		return err
	}
	target := reflect.New(t).Interface()
	switch target.(type) {
	case *any:
		return nil
	case toml.Unmarshaler, encoding.TextUnmarshaler:
		return d.checkLeaf(e, target)
	}
	want, got := describe(t), describe(reflect.TypeOf(raw))
	switch {
	case want == "a table" && got == want:
		return d.checkTable(e, t)
	case want == "an array" && got == want:
		return d.checkArray(e, t.Elem())
	case want != got && d.meta.PrimitiveDecode(e.value, target) != nil, want == "a table":
		return d.badValue(e, fmt.Sprintf("expected %s, got %s", want, got))
	}
	return d.checkLeaf(e, target)
}

func (d document) checkLeaf(e entry, target any) error {
	err := d.meta.PrimitiveDecode(e.value, target)
	if refusal, ok := errors.AsType[toml.ParseError](err); ok {
		return d.badValue(e, refusal.Message)
	} else if err != nil {
		return d.badValue(e, err.Error())
	}
	return nil
}

func (d document) checkArray(e entry, element reflect.Type) error {
	var values []toml.Primitive
	if err := d.meta.PrimitiveDecode(e.value, &values); err != nil {
		return err
	}
	for _, value := range values {
		if err := d.check(entry{e.key, value}, element); err != nil {
			return err
		}
	}
	return nil
}

func (d document) checkTable(table entry, t reflect.Type) error {
	for _, e := range d.children(table) {
		name := e.key[len(e.key)-1]
		var element reflect.Type
		if t.Kind() == reflect.Map {
			element = t.Elem()
		} else if element = fields(t)[name]; element == nil {
			hint := suggest(name, slices.Sorted(maps.Keys(fields(t))))
			return fmt.Errorf("%s: unknown key %s: %s", d.position(e), e.key, hint)
		}
		if err := d.check(e, element); err != nil {
			return err
		}
	}
	return nil
}

// children returns the entries of a table in the order of their keys.
func (d document) children(table entry) []entry {
	var values map[string]toml.Primitive
	if d.meta.PrimitiveDecode(table.value, &values) != nil {
		return nil
	}
	var entries []entry
	for _, name := range slices.Sorted(maps.Keys(values)) {
		entries = append(entries, entry{append(slices.Clip(table.key), name), values[name]})
	}
	return entries
}

// fields returns the keys of a struct, with their types.
func fields(t reflect.Type) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("toml"), ","); key != "" && key != "-" {
			types[key] = field.Type
		}
	}
	return types
}

func suggest(key string, valid []string) string {
	distance := func(other string) int { return levenshtein.ComputeDistance(strings.ToLower(key), other) }
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	if 2*distance(nearest) <= max(len(key), len(nearest)) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Sprintf("the nearest is %q, of %s", nearest, strings.Join(valid, ", "))
}

// describe names a Go type in TOML's terms.
func describe(t reflect.Type) string {
	switch value := reflect.Zero(t); {
	case t.PkgPath() == "time" && t.Kind() == reflect.Struct:
		return "a date"
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		return "a table"
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case value.CanInt(), value.CanUint():
		return "an integer"
	case value.CanFloat():
		return "a decimal number"
	}
	return "a string"
}
