package tasks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/host/serve/internal/web"
)

const (
	// Two bytes of JSON can become a struct, so its values are counted before any is kept.
	maxValues, maxNesting = 1 << 18, 100
	// MaxRows is the most texts in a request, as it is for OpenAI.
	MaxRows = 2048
)

// Object is a JSON object whose fields a route takes one by one, so that none goes unnoticed.
// A field that is null counts as absent. The objects of a request share its first mistake.
type Object struct {
	path    string
	fields  map[string]json.RawMessage
	mistake *error
}

// Parse reads a body. It refuses what encoding/json would let by: a name that comes twice, and text that is not Unicode.
func (o *Object) Parse(text []byte) error {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	for values := 0; ; values++ {
		_, err := decoder.ReadToken()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return inference.Invalid("invalid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
		}
		switch {
		case errors.Is(err, io.EOF):
			if !o.set(text) {
				return inference.Invalid("expected the body to be one JSON object")
			}
			return nil
		case values == maxValues:
			return inference.Invalid("the JSON has more than %d items", maxValues)
		case decoder.StackDepth() > maxNesting:
			return inference.Invalid("the JSON is nested more than %d deep", maxNesting)
		}
	}
}

func (o *Object) set(text []byte) bool {
	err := json.Unmarshal(text, &o.fields)
	maps.DeleteFunc(o.fields, func(_ string, raw json.RawMessage) bool { return string(raw) == "null" })
	return err == nil && o.fields != nil
}

// Err returns the request's first mistake.
func (o Object) Err() error { return *o.mistake }

// Fail notes a mistake in a field.
func (o Object) Fail(key, format string, args ...any) {
	if *o.mistake == nil {
		param := strings.ToValidUTF8(fmt.Sprintf("%s%.100s", o.path, key), "")
		*o.mistake = web.Failure{Err: inference.Invalid("%s: %s", param, fmt.Sprintf(format, args...)), Param: param}
	}
}

// Peek returns a field's JSON, or "", and leaves the field there.
func (o Object) Peek(key string) string { return string(o.fields[key]) }

// Take reads a field, and reports whether it was there.
func (o Object) Take(key string, into any) bool {
	raw, given := o.fields[key]
	delete(o.fields, key)
	if given && json.Unmarshal(raw, into) != nil {
		o.Fail(key, "expected %s, got %.40s", describe(reflect.TypeOf(into)), raw)
	}
	return given
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.Slice:
		return "a list, each item " + describe(t.Elem())
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	}
	return "JSON"
}

// Need is Take for a field that must be there.
func (o Object) Need(key string, into any) {
	if !o.Take(key, into) {
		o.Fail(key, "it is missing")
	}
}

// Flag takes a boolean, which is false if it is absent.
func (o Object) Flag(key string) (on bool) {
	o.Take(key, &on)
	return on
}

// Count takes a whole number in a range, which a form gives as text. If it is absent or wrong,
// the result is fallback.
func (o Object) Count(key string, fallback, least, most int) int {
	var raw json.RawMessage
	if !o.Take(key, &raw) {
		return fallback
	}
	n, err := strconv.ParseFloat(strings.Trim(string(raw), `"`), 64)
	if err != nil || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
		o.Fail(key, "expected a whole number from %d to %d, got %.40s", least, most, raw)
		return fallback
	}
	return int(n)
}

// Choice takes one of some texts. If it is absent or wrong, the result is the first.
func (o Object) Choice(key string, choices ...string) (choice string) {
	if o.Take(key, &choice) && slices.Contains(choices, choice) {
		return choice
	} else if choice != "" {
		o.Fail(key, "expected one of %q, got %.40q", choices, choice)
	}
	return choices[0]
}

// Ignore drops fields that cannot change an answer.
func (o Object) Ignore(keys ...string) {
	for _, key := range keys {
		delete(o.fields, key)
	}
}

// Only takes a field that Tenon lacks, which may have the value, in JSON, at which it does nothing.
func (o Object) Only(key, idle string) {
	var got, want any
	if o.Take(key, &got) && (json.Unmarshal([]byte(idle), &want) != nil || !reflect.DeepEqual(got, want)) {
		o.Fail(key, "Tenon does not support this value: leave the field out, or set it to %s", idle)
	}
}

// Texts takes one text, or a list of 1 to MaxRows.
func (o Object) Texts(key string) []string {
	texts := make([]string, 1)
	if !strings.HasPrefix(o.Peek(key), "[") {
		o.Need(key, &texts[0])
		return texts
	}
	var items []*string
	o.Take(key, &items)
	o.CheckRows(key, len(items))
	texts = make([]string, len(items))
	for i, item := range items {
		if item == nil {
			o.Fail(key, "expected text, got null at %d", i)
			break
		}
		texts[i] = *item
	}
	return texts
}

// CheckRows notes a list that is empty or too long.
func (o Object) CheckRows(key string, count int) {
	if count < 1 || count > MaxRows {
		o.Fail(key, "expected 1 to %d items, got %d", MaxRows, count)
	}
}

// HasIDs reports whether a field is a list of numbers, or a list of such lists.
func (o Object) HasIDs(key string) bool {
	raw := o.fields[key]
	first := bytes.TrimLeft(raw, "[ \t\r\n")
	return len(first) > 0 && raw[0] == '[' && strings.IndexByte("-0123456789", first[0]) >= 0
}

// Object takes a field that is an object. If it is absent, the result is empty.
func (o Object) Object(key string) Object {
	raw := json.RawMessage("{}")
	o.Take(key, &raw)
	return o.child(key, raw)
}

// Objects takes a list of objects. With a textKey, an item may also be text, which is then that field.
func (o Object) Objects(key, textKey string) (objects []Object) {
	var items []json.RawMessage
	o.Take(key, &items)
	for i, raw := range items {
		if name := fmt.Sprintf("%s[%d]", key, i); textKey != "" && raw[0] == '"' {
			objects = append(objects, Object{o.path + name + ".", map[string]json.RawMessage{textKey: raw}, o.mistake})
		} else {
			objects = append(objects, o.child(name, raw))
		}
	}
	return objects
}

func (o Object) child(key string, raw json.RawMessage) Object {
	child := Object{path: o.path + key + ".", mistake: o.mistake}
	if !child.set(raw) {
		o.Fail(key, "expected an object, got %.40s", raw)
	}
	return child
}

// Fields returns those that have yet to be taken.
func (o Object) Fields() map[string]json.RawMessage { return maps.Clone(o.fields) }

// Merge moves the fields of an object that is a field up into o.
func (o Object) Merge(key string) { maps.Copy(o.fields, o.Object(key).fields) }

// End refuses any field that is left.
func (o Object) End() {
	for _, key := range slices.Sorted(maps.Keys(o.fields)) {
		o.Fail(key, "Tenon does not have this field")
	}
}
