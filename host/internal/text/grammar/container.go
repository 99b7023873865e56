package grammar

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// This file makes the terms of arrays and objects.

func (c *compiler) comma() term { return c.seq(c.literal(","), c.space) }

// enclose puts brackets around one or more items, or around none if that is allowed.
func (c *compiler) enclose(brackets string, items term, empty bool) term {
	inside := c.or(c.seq(c.space, items, c.space), when(empty, func() term { return done }))
	return c.seq(c.literal(brackets[:1]), inside, c.literal(brackets[1:]))
}

// tuple returns the schemas of an array's first items, and of the rest. Older drafts have other names for them.
func tuple(schema *element) (first []*element, rest *element) {
	if items := schema.get("items"); items.is('[') {
		return items.children, schema.get("additionalItems")
	}
	return schema.get("prefixItems").list('['), schema.get("items")
}

func (c *compiler) array(depth int, all conjunction) term {
	least, most := all.counts("minItems", "maxItems")
	for _, e := range all.each("uniqueItems") {
		if !e.is('f') && (most == unbounded || most > 1) {
			e.refuse("is a keyword that is not supported")
		}
	}
	placed := 1
	for _, schema := range all {
		first, _ := tuple(schema)
		placed = max(placed, len(first))
	}
	item := func(i int) term {
		var schemas []*element
		for _, schema := range all {
			first, rest := tuple(schema)
			if i < len(first) {
				rest = first[i]
			}
			schemas = append(schemas, rest)
		}
		return c.value(depth, schemas...)
	}

	more := unbounded
	if most != unbounded {
		if least > most {
			return never
		}
		placed = min(placed, most)
		more = most - placed
	}
	items := c.repeat(c.seq(c.comma(), item(placed)), max(least-placed, 0), more)
	for i := placed - 1; i > 0; i-- {
		if items = c.seq(c.comma(), item(i), items); i >= least {
			items = c.optional(items)
		}
	}
	return c.enclose("[]", when(most != 0, func() term { return c.seq(item(0), items) }), least == 0)
}

// object has the named properties in the schema's order. It has others only if the schema names none, or asks for them.
func (c *compiler) object(depth int, all conjunction) term {
	names, required := all.names()
	anyKey := c.keys(all)
	member := func(key term, schemas []*element) term {
		return when(key != never, func() term {
			return c.seq(key, c.literal(":"), c.optional(c.literal(" ")), c.value(depth, schemas...))
		})
	}
	members, named := make([]term, len(names)), make([]term, len(names))
	for i, name := range names {
		var schemas []*element
		for _, schema := range all {
			if property := schema.get("properties").get(name); property != nil {
				schemas = append(schemas, property)
			} else {
				schemas = append(schemas, schema.get("additionalProperties"))
			}
		}
		quoted, _ := jsontext.AppendQuote(nil, name) // It is UTF-8.
		named[i] = c.literal(string(quoted))
		members[i] = when(c.matches(anyKey, string(quoted)), func() term { return member(named[i], schemas) })
	}
	extra := never
	if additional := all.each("additionalProperties"); (additional != nil || all.each("properties") == nil) && c.value(depth, additional...) != never {
		if names != nil {
			anyKey = c.and(anyKey, c.not(c.or(named...)))
		}
		extra = member(anyKey, additional)
	}

	least, most := all.counts("minProperties", "maxProperties")
	if least > max(len(required), 1) { // A key can come twice, so counting would not do.
		all.each("minProperties")[0].refuse("is supported only up to 1, or to the number of required properties")
	}
	extras := unbounded
	if most != unbounded {
		if extras = most - len(names); extras < 0 {
			all.each("maxProperties")[0].refuse("is supported only from the number of named properties")
		}
	}

	// starts has the ways to go on from the first member, and rest what may follow the one at hand.
	rest := c.repeat(c.seq(c.comma(), extra), 0, extras)
	starts := []term{when(extras != 0, func() term { return c.seq(extra, c.repeat(c.seq(c.comma(), extra), 0, max(extras-1, unbounded))) })}
	for i, x := range slices.Backward(members) {
		later := c.seq(c.comma(), x)
		if required[names[i]] {
			starts = nil
		} else {
			later = c.optional(later)
		}
		starts, rest = append(starts, c.seq(x, rest)), c.seq(later, rest)
	}
	return c.enclose("{}", c.or(starts...), len(required) == 0 && least == 0)
}

// names returns the properties that the schemas name, and which of them are required.
func (all conjunction) names() (names []string, required map[string]bool) {
	required, seen := map[string]bool{}, map[string]bool{}
	add := func(name string) {
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	for _, properties := range all.each("properties") {
		for _, property := range properties.list('{') {
			add(property.name)
		}
	}
	for _, list := range all.each("required") {
		for _, name := range list.list('[') {
			add(name.text())
			required[name.text()] = true
		}
	}
	return names, required
}

// keys returns the term of an object's keys. Each has one spelling, so that none can pass for another.
func (c *compiler) keys(of conjunction) term {
	var all conjunction
	for _, schema := range of.each("propertyNames") {
		var ok bool
		if all, ok = c.with(all, schema); !ok {
			return never
		}
	}
	for _, choice := range slices.Concat(all.each("anyOf"), all.each("oneOf")) {
		choice.refuse("is not supported for the names of properties")
	}
	keys := when(all.types()["string"], func() term { return c.text(all, c.plainCharacter) })
	if listed, ok := c.listed(all); ok {
		return c.literals(all, listed, keys, nil)
	}
	return keys
}
