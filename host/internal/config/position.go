package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/BurntSushi/toml"
)

// badValue reports a value. The library keeps one position for a key that several
// tables of an array have, so then no line is given rather than a wrong one.
func (d document) badValue(e entry, problem string) error {
	where := d.position(e)
	others := slices.DeleteFunc(slices.Clone(d.meta.Keys()), func(k toml.Key) bool { return !slices.Equal(k, e.key) })
	if len(others) > 1 {
		where = d.path
	}
	return fmt.Errorf("%s: %s: %s", where, e.key, problem)
}

// position gives FILE:LINE. The library tells the line of a key only in an error,
// so this provokes one.
func (d document) position(e entry) string {
	err := d.meta.PrimitiveDecode(e.value, &refuser{})
	if refusal, ok := errors.AsType[toml.ParseError](err); ok && refusal.Position.Line > 0 {
		return fmt.Sprintf("%s:%d", d.path, refusal.Position.Line)
	}
	// The a of [a.b] has no position of its own.
	if children := d.children(e); len(children) > 0 {
		return d.position(children[0])
	}
	return d.path
}

type refuser struct{}

func (*refuser) UnmarshalTOML(any) error { return errors.ErrUnsupported }
