package chat

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Tools are the functions that a model may call, and whether it must.
type Tools struct {
	List   ToolList
	Choice ToolChoice
	// OneCall allows no more than one call in an answer.
	OneCall bool
}

// ToolList is the setting tools.
type ToolList struct {
	value     value
	functions []tool
}

type tool struct {
	name       string
	parameters value
	strict     bool
}

// ToolChoice is the setting tool_choice. Its zero value leaves the choice to the model.
type ToolChoice struct {
	none, required bool
	name           string
}

var functionName = regexp.MustCompile(`^[\w.:-]{1,128}$`)

// ParseTools reads a list of tools in JSON.
func ParseTools(content []byte) (l ToolList, err error) {
	err = try(func() {
		const expected = `expected a list of {"type": "function", "function": {"name": …, "parameters": …}}`
		if l.value = parse(content); l.value.IsNone() {
			return
		} else if !l.value.IsList() {
			fail(expected)
		}
		names := map[string]bool{}
		for _, item := range l.value.AsList().Items {
			name, parameters := field(item, "function.name"), field(item, "function.parameters")
			if !isText(field(item, "type"), "function") || !name.IsString() || parameters.IsTruthy() && !parameters.IsDict() {
				fail(expected)
			}
			if !functionName.MatchString(name.AsString()) || names[name.AsString()] {
				fail("expected each function to have a name of its own, of letters, digits and _.:-, not %.40q", name.AsString())
			}
			names[name.AsString()] = true
			l.functions = append(l.functions, tool{name.AsString(), parameters, field(item, "function.strict").IsTruthy()})
		}
	})
	return l, err
}

// ParseToolChoice reads none, auto or required, with or without quotes, or an object that names a function.
func ParseToolChoice(content []byte) (c ToolChoice, err error) {
	switch word := strings.Trim(string(content), `"`); word {
	case "none", "auto", "required", "null":
		return ToolChoice{none: word == "none", required: word == "required"}, nil
	}
	if try(func() { c = ToolChoice{required: true, name: field(parse(content), "function.name").AsString()} }) != nil || c.name == "" {
		err = errors.New(`expected none, auto, required, or {"type": "function", "function": {"name": …}}`)
	}
	return c, err
}

// Offered reports whether the model is told of any tools.
func (t Tools) Offered() bool { return len(t.List.functions) > 0 && !t.Choice.none }

// Forced reports whether the answer must be a call.
func (t Tools) Forced() bool { return t.Choice.required }

// Constrained reports whether a call, once it has begun, must follow [Template.CallSchema]. It is then the answer's only one.
func (t Tools) Constrained() bool {
	return t.Offered() && (t.Forced() || t.OneCall || slices.ContainsFunc(t.List.functions, func(f tool) bool { return f.strict }))
}

func (t Tools) has(name string) bool {
	return slices.ContainsFunc(t.List.functions, func(f tool) bool { return f.name == name })
}

func (t Tools) check() error {
	switch {
	case t.Forced() && !t.Offered():
		return errors.New("the setting tool_choice asks for a call, and there are no tools")
	case t.Choice.name != "" && !t.has(t.Choice.name):
		return fmt.Errorf("the setting tool_choice names %.40q, which is none of the tools", t.Choice.name)
	}
	return nil
}

// CallSchema returns the JSON Schema of one call.
func (t *Template) CallSchema(tools Tools) []byte {
	var choices []string
	for _, f := range tools.List.functions {
		if tools.Choice.name != "" && tools.Choice.name != f.name {
			continue
		}
		arguments := `{"type": "object"}`
		if enforced := tools.Forced() || f.strict; enforced && f.parameters.IsTruthy() {
			s := &speller{json: true, comma: ",", colon: ":"}
			s.value(f.parameters, 0)
			arguments = fmt.Sprintf(`{"$id": %q, "type": "object", %s`, f.name, s.String()[1:]) // With an $id, its $refs start from it.
		} else if enforced {
			arguments = `{"const": {}}`
		}
		choices = append(choices, fmt.Sprintf(`{"type": "object", "properties": {"name": {"const": %q}, %[2]q: %[3]s}, "required": ["name", %[2]q]}`,
			f.name, t.format.arguments, arguments))
	}
	return []byte(`{"anyOf": [` + strings.Join(choices, ",") + `]}`)
}
