package grammar

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// This file turns a schema into a term. The term may lack some valid values, such as
// objects with their keys in another order, but it has no invalid one.

var (
	// annotations say nothing about what is valid.
	annotations = strings.Fields(`$schema $id $comment $defs definitions title description default examples example deprecated
		readOnly writeOnly discriminator contentEncoding contentMediaType contentSchema`)
	containerKeywords = strings.Fields(`properties required additionalProperties propertyNames minProperties maxProperties
		items prefixItems additionalItems minItems maxItems uniqueItems`)
	keywords = slices.Concat(containerKeywords, strings.Fields(`$ref allOf anyOf oneOf type enum const
		minLength maxLength pattern format minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`))

	typeNames = []string{"null", "boolean", "integer", "number", "string", "array", "object"}
)

// maxIndent bounds white space, in which a model could else go on for ever.
const maxIndent = 24

type compiler struct {
	*terms
	// values has the terms of conjunctions. open has those whose terms are being made, each with a reference once one is needed.
	values, open map[string]term

	space, character, plainCharacter term
}

func newCompiler() *compiler {
	c := &compiler{terms: newTerms(), values: map[string]term{}, open: map[string]term{}}
	blank := c.literal(" ")
	c.space = c.or(done, blank, c.seq(c.literal("\n"), c.repeat(c.or(blank, c.literal("\t")), 0, maxIndent)))
	c.setCharacters()
	return c
}

// conjunction is schemas that a value must all satisfy. It also has each anyOf and oneOf of them whose choice has been made.
type conjunction []*element

// each returns the values that the schemas give a keyword.
func (all conjunction) each(keyword string) (values []*element) {
	for _, schema := range all {
		if e := schema.get(keyword); e != nil {
			values = append(values, e)
		}
	}
	return values
}

// counts returns the range that two keywords leave.
func (all conjunction) counts(lower, upper string) (least, most int) {
	for _, e := range all.each(lower) {
		least = max(least, e.count())
	}
	most = unbounded
	for _, e := range all.each(upper) {
		if most == unbounded || e.count() < most {
			most = e.count()
		}
	}
	return least, most
}

// with adds a schema, and those that it includes. It returns false if nothing satisfies one of them.
func (c *compiler) with(all conjunction, schema *element) (_ conjunction, ok bool) {
	c.spend()
	if schema == nil || schema.is('t') || slices.Contains(all, schema) {
		return all, true
	}
	if not := schema.get("not"); schema.is('f') || not.is('t') || not.is('{') && len(not.children) == 0 {
		return nil, false
	}
	for _, e := range schema.list('{') {
		if c.spend(); !slices.Contains(keywords, e.name) && !slices.Contains(annotations, e.name) && !strings.HasPrefix(e.name, "x-") {
			e.refuse("is a keyword that is not supported")
		}
	}
	if len(all) > maxDepth {
		schema.refuse("is one of more than %d schemas for one value", maxDepth)
	}
	included := slices.Clip(schema.get("allOf").list('['))
	if ref := schema.get("$ref"); ref != nil {
		included = append(included, ref.target())
	}
	all, ok = append(all, schema), true
	for i := 0; i < len(included) && ok; i++ {
		all, ok = c.with(all, included[i])
	}
	return all, ok
}

// value returns the term of the values that satisfy some schemas, so many arrays and objects deep.
func (c *compiler) value(depth int, schemas ...*element) term {
	return c.narrowed(depth, nil, schemas...)
}

func (c *compiler) narrowed(depth int, all conjunction, more ...*element) term {
	all = slices.Clone(all)
	for _, schema := range more {
		var ok bool
		if all, ok = c.with(all, schema); !ok {
			return never
		}
	}
	key := c.key(all)
	if x, ok := c.values[key]; ok {
		return x
	}
	if x, recurs := c.open[key]; recurs {
		if x == never {
			c.open[key] = c.intern(node{kind: reference, least: int32(len(c.targets))})
			c.targets = append(c.targets, never)
		}
		return c.open[key]
	}
	if depth > maxDepth {
		refuse("it nests more than %d deep", maxDepth)
	}
	c.open[key] = never
	x := c.choices(depth, all)
	if c.values[key] = x; c.open[key] != never {
		c.targets[c.nodes[c.open[key]].least] = x
	}
	return x
}

// key is the same for conjunctions that differ only in the way to their schemas.
func (c *compiler) key(all conjunction) string {
	var serials []int
	for _, schema := range all {
		c.spend()
		constrains := func(e *element) bool {
			return e.name != "$ref" && e.name != "allOf" && slices.Contains(keywords, e.name)
		}
		if schema.is('[') || slices.ContainsFunc(schema.children, constrains) {
			serials = append(serials, schema.serial)
		}
	}
	slices.Sort(serials)
	return fmt.Sprint(serials)
}

// choices makes the first choice that is left.
func (c *compiler) choices(depth int, all conjunction) term {
	for _, choice := range slices.Concat(all.each("anyOf"), all.each("oneOf")) {
		if slices.Contains(all, choice) {
			continue
		}
		chosen := append(slices.Clone(all), choice)
		var alternatives []term
		for i, schema := range choice.list('[') {
			alternatives = append(alternatives, c.narrowed(depth, chosen, schema))
			if choice.name == "oneOf" && slices.ContainsFunc(choice.children[:i], func(other *element) bool {
				return c.narrowed(depth, chosen, schema, other) != never
			}) {
				choice.refuse("is supported only if no value satisfies two of its schemas; use anyOf")
			}
		}
		return c.or(alternatives...)
	}
	types := all.types()
	scalars := c.or(
		when(types["null"], func() term { return c.literal("null") }),
		when(types["boolean"], func() term { return c.or(c.literal("true"), c.literal("false")) }),
		when(types["integer"], func() term { return c.number(all, types["number"]) }),
		when(types["string"], func() term { return c.text(all, c.character) }),
	)
	if listed, ok := c.listed(all); ok {
		return c.literals(all, listed, scalars, types)
	}
	return c.or(scalars, when(types["array"], func() term { return c.array(depth+1, all) }), when(types["object"], func() term { return c.object(depth+1, all) }))
}

func when(condition bool, x func() term) term {
	if condition {
		return x()
	}
	return never
}

// types returns those that every schema allows. "number" comes with "integer".
func (all conjunction) types() map[string]bool {
	types := map[string]bool{}
	for _, name := range typeNames {
		types[name] = true
	}
	for _, e := range all.each("type") {
		names, allowed := []*element{e}, map[string]bool{}
		if e.is('[') {
			names = e.children
		}
		for _, name := range names {
			if !slices.Contains(typeNames, name.text()) {
				e.refuse("should have only %q", typeNames)
			}
			allowed[name.text()] = true
		}
		allowed["integer"] = allowed["integer"] || allowed["number"]
		for name := range types {
			types[name] = types[name] && allowed[name]
		}
	}
	return types
}

// listed returns the values that every enum and const has, in compact JSON, if there is any such keyword.
func (c *compiler) listed(all conjunction) (values []string, ok bool) {
	for i, e := range slices.Concat(all.each("enum"), all.each("const")) {
		items, has := []*element{e}, map[string]bool{}
		if e.name == "enum" {
			items = e.list('[')
		}
		for _, item := range items {
			c.spend()
			compact := item.raw.Clone()
			_ = compact.Format(jsontext.CanonicalizeRawFloats(true), jsontext.AllowDuplicateNames(true)) // It is valid.
			if has[string(compact)] = true; i == 0 {
				values = append(values, string(compact))
			}
		}
		values, ok = slices.DeleteFunc(values, func(v string) bool { return !has[v] }), true
	}
	return values, ok
}

// literals returns those of some values that satisfy the other keywords.
func (c *compiler) literals(all conjunction, values []string, scalars term, types map[string]bool) term {
	var kept []term
	for _, v := range values {
		container := types[map[byte]string{'[': "array", '{': "object"}[v[0]]]
		for _, keyword := range containerKeywords {
			if beside := all.each(keyword); container && beside != nil {
				beside[0].refuse("is not supported beside an enum or a const")
			}
		}
		if container || c.matches(scalars, v) {
			kept = append(kept, c.literal(v))
		}
	}
	return c.or(kept...)
}
