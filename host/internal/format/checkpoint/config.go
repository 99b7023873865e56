package checkpoint

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
)

// maxSize is above any width, depth or vocabulary, and keeps their products from overflowing.
const maxSize = 1 << 24

// Config is a JSON object of settings, such as config.json. A key that is null counts as absent.
//
// Reading a key never fails: a bad value yields the fallback, and [Config.Err] has the first mistake.
type Config struct {
	// Name says where the object is, as in "config.json" or "config.json: text_config".
	Name    string
	members map[string]json.RawMessage
	err     *error
}

// Config reads a file of settings. If there is none, it returns an empty Config and an
// error that matches [fs.ErrNotExist].
func (f Folder) Config(name string) (Config, error) {
	c := Config{Name: f.path(name), err: new(error)}
	err := f.Decode(name, &c.members)
	return c, err
}

// NewConfig returns settings that no JSON file holds.
func NewConfig(name string, members map[string]any) Config {
	c := Config{Name: name, members: map[string]json.RawMessage{}, err: new(error)}
	for key, v := range members {
		var err error
		if c.members[key], err = json.Marshal(v); err != nil {
			*c.err = fmt.Errorf("%s: expected %.80s to be finite", name, key)
		}
	}
	return c
}

// OptionalConfig reads the first of the named files that exists. With none, it is empty.
func (f Folder) OptionalConfig(names ...string) (c Config, err error) {
	for _, name := range names {
		if c, err = f.Config(name); !errors.Is(err, fs.ErrNotExist) {
			return c, err
		}
	}
	return c, nil
}

// Err returns the first mistake that reading a key has found, here or in an object within.
func (c Config) Err() error { return *c.err }

// Keys lists the keys that are not null, sorted.
func (c Config) Keys() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.members)), func(key string) bool { return !c.Has(key) })
}

// Has reports whether a key has a value.
func (c Config) Has(key string) bool {
	text, ok := c.members[key]
	return ok && string(text) != "null"
}

// Get returns the value of a key, or else fallback.
func Get[T any](c Config, key string, fallback T) T {
	if !c.Has(key) {
		return fallback
	}
	var v T
	if err := json.Unmarshal(c.members[key], &v); err != nil {
		c.Reject(key, fmt.Sprintf("a value of type %T", v))
		return fallback
	}
	return v
}

// Size returns a count of at least 1, or else fallback.
func (c Config) Size(key string, fallback int) int { return c.SizeUpTo(key, fallback, maxSize) }

// SizeUpTo is Size with a lower limit, for a count that takes memory before any weight can bear it out.
func (c Config) SizeUpTo(key string, fallback, most int) int {
	n := Get(c, key, fallback)
	if c.Has(key) && (n < 1 || n > most) {
		c.Reject(key, fmt.Sprintf("a number from 1 to %d", most))
		return fallback
	}
	return n
}

// Sides returns a height and a width, which a file may give as one number.
func (c Config) Sides(key string, fallback int) (height, width int) {
	var pair []int
	if json.Unmarshal(c.members[key], &pair) == nil && len(pair) == 2 && min(pair[0], pair[1]) >= 1 && max(pair[0], pair[1]) <= maxSize {
		return pair[0], pair[1]
	}
	side := c.Size(key, fallback)
	return side, side
}

// Object returns the settings under a key. They are empty if it is absent.
func (c Config) Object(key string) Config {
	return Config{Name: c.Name + ": " + key, members: Get[map[string]json.RawMessage](c, key, nil), err: c.err}
}

// Over returns c with the keys that it lacks taken from base.
func (c Config) Over(base Config) Config {
	members := map[string]json.RawMessage{}
	maps.Copy(members, base.members)
	maps.Copy(members, c.members)
	c.members = members
	return c
}

// Reject notes that a key's value is not what was expected.
func (c Config) Reject(key, expected string) {
	*c.err = cmp.Or(*c.err, fmt.Errorf("%s: expected %s to be %s, got %s", c.Name, key, expected, c.show(key)))
}

// Refuse notes that a key's value asks for what Tenon lacks, and says what would work.
// The error matches [errors.ErrUnsupported].
func (c Config) Refuse(key, instead string) {
	*c.err = cmp.Or(*c.err, fmt.Errorf("%w: %s = %s in %s; %s", errors.ErrUnsupported, key, c.show(key), c.Name, instead))
}

// Only refuses a key unless it is absent or has one of the given values, written as JSON.
func (c Config) Only(key, instead string, values ...string) {
	if c.Has(key) && !slices.Contains(values, c.show(key)) {
		c.Refuse(key, instead)
	}
}

// show writes a key's value on one line.
func (c Config) show(key string) string {
	const most = 80
	text, _ := json.Marshal(c.members[key]) // It was valid when it was read.
	if len(text) > most {
		return fmt.Sprintf("%.*s…", most, text)
	}
	return string(text)
}
