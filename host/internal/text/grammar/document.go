package grammar

import (
	"bytes"
	"errors"
	"math"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// This file reads a schema's JSON, and keeps the order of its keys and the place of each value.

const maxSchemaBytes, maxDepth = 1 << 20, 128

// element is a value in a schema. Its methods take nil for one that is absent.
type element struct {
	raw    jsontext.Value
	parent *element
	// name is its key or index in the parent. serial tells it from all others.
	name   string
	serial int
	// children are an array's or an object's, and byName finds them.
	children []*element
	byName   map[string]*element
}

func parse(content []byte) *element {
	if len(content) > maxSchemaBytes {
		refuse("it has %d bytes, and the limit is %d", len(content), maxSchemaBytes)
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	if wrong, ok := errors.AsType[*jsontext.SyntacticError](json.Unmarshal(content, new(jsontext.Value), jsontext.AllowDuplicateNames(true))); ok {
		refuse("expected JSON: at byte %d: %w", wrong.ByteOffset, wrong.Err)
	}
	root := &element{}
	root.read(jsontext.NewDecoder(bytes.NewBuffer(content), jsontext.AllowDuplicateNames(true)), content)
	return root
}

func (e *element) read(d *jsontext.Decoder, content []byte) {
	if d.StackDepth() > maxDepth {
		refuse("it nests more than %d deep", maxDepth)
	}
	e.serial = int(d.InputOffset())
	token, _ := d.ReadToken() // parse has checked them all
	if kind := token.Kind(); kind == '{' || kind == '[' {
		for e.byName = map[string]*element{}; d.PeekKind() != '}' && d.PeekKind() != ']'; {
			child := &element{parent: e, name: strconv.Itoa(len(e.children))}
			if kind == '{' {
				key, _ := d.ReadToken()
				child.name = key.String()
			}
			child.read(d, content)
			if twin := e.byName[child.name]; twin == nil {
				e.children, e.byName[child.name] = append(e.children, child), child
			} else if !bytes.Equal(twin.raw, child.raw) {
				child.refuse("is given twice")
			}
		}
		_, _ = d.ReadToken()
	}
	e.raw = bytes.TrimLeft(content[e.serial:d.InputOffset()], " \t\r\n,:")
}

func (e *element) get(name string) *element {
	if e == nil {
		return nil
	}
	return e.byName[name]
}

func (e *element) is(kind jsontext.Kind) bool { return e != nil && e.raw.Kind() == kind }

func (e *element) place() string {
	if e.parent == nil {
		return "#"
	}
	return e.parent.place() + "/" + e.name
}

func (e *element) refuse(format string, args ...any) {
	if e.parent == nil {
		refuse("it "+format, args...)
	}
	refuse("%.60q in %.200q "+format, append([]any{e.name, e.parent.place()}, args...)...)
}

func (e *element) text() (text string) {
	if !e.is('"') || json.Unmarshal(e.raw, &text) != nil {
		e.refuse("should be a string")
	}
	return text
}

// list returns the children of an array or of an object.
func (e *element) list(kind jsontext.Kind) []*element {
	if e == nil {
		return nil
	}
	if !e.is(kind) {
		e.refuse("should be an %s", map[jsontext.Kind]string{'[': "array", '{': "object"}[kind])
	}
	return e.children
}

func (e *element) number() float64 {
	x, err := strconv.ParseFloat(string(e.raw), 64)
	if err != nil {
		e.refuse("should be a number")
	}
	return x
}

// count takes one that no answer could reach for the largest that fits.
func (e *element) count() int {
	x := e.number()
	if x < 0 || x != math.Trunc(x) {
		e.refuse("should be a whole number, from 0")
	}
	return int(min(x, math.MaxInt32))
}

// target follows a $ref, from the nearest schema around it that has an $id.
func (e *element) target() *element {
	found := e.parent
	for found.parent != nil && !found.get("$id").is('"') {
		found = found.parent
	}
	fragment, local := strings.CutPrefix(e.text(), "#")
	pointer, err := url.PathUnescape(fragment)
	if !local || err != nil || !jsontext.Pointer(pointer).IsValid() {
		e.refuse("is supported only as a pointer into the schema itself, such as #/$defs/name")
	}
	for name := range jsontext.Pointer(pointer).Tokens() {
		if found = found.get(name); found == nil {
			e.refuse("points at %.100q, which the schema lacks", e.text())
		}
	}
	return found
}
