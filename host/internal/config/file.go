// Package config reads TOML files strictly, and as people save them. It knows
// nothing of Tenon's keys: the struct that it fills says which are valid.
package config

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/BurntSushi/toml"
)

const maxFileBytes = 16 << 20

// Read fills the struct that into points to from a file. A key that no field's
// toml tag spells exactly is an error, as is a value of the wrong type.
func Read(path string, into any) error {
	text, err := ReadText(path, maxFileBytes)
	if err != nil {
		return err
	}
	return decode(path, text, into)
}

// Parse is [Read] for the content of a file, which errors call name.
func Parse(name string, content []byte, into any) error {
	text, err := DecodeText(name, content, maxFileBytes)
	if err != nil {
		return err
	}
	return decode(name, text, into)
}

func decode(path, text string, into any) error {
	var root toml.Primitive
	meta, err := toml.Decode(text, &root)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return fmt.Errorf("%s:%d: %s", path, syntax.Position.Line, explain(syntax))
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	doc := document{path, &meta}
	if err := doc.check(entry{value: root}, reflect.TypeOf(into)); err != nil {
		return err
	}
	return meta.PrimitiveDecode(root, into)
}

// explain adds the cure for the syntax errors that come of pasting.
func explain(err toml.ParseError) string {
	switch mentions := func(text string) bool { return strings.Contains(err.Message, text) }; {
	case mentions("invalid escape"), mentions("hexadecimal digits after"):
		return err.Message + "; put a path with backslashes in single quotes"
	case mentions(`'\u00a0'`):
		return err.Message + "; replace the no-break space with a plain one"
	case mentions("'`'"):
		return err.Message + "; remove any Markdown fence"
	}
	return err.Message
}
