// Package config takes a TOML file and fills a struct, or gives an error with the line and
// the key. Package host calls it. It knows none of Tenon's keys: the struct says which are valid.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/tenon-runtime/tenon/host/internal/format/textfile"
)

const maxFileBytes = 16 << 20

// Read fills the struct that into points to from a file. A key that no field's
// toml tag spells exactly is an error, as is a value of the wrong type.
func Read(path string, into any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return decode(path, file, into)
}

// Parse is [Read] for the content of a file, which errors call name.
func Parse(name string, content []byte, into any) error {
	return decode(name, bytes.NewReader(content), into)
}

func decode(path string, file io.Reader, into any) error {
	text, err := textfile.Read(file, maxFileBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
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

// explain says how to fix the syntax errors that pasted text causes.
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
