package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// settings has the kinds of field that a config may grow.
type settings struct {
	Ops map[string]*struct {
		Timeout time.Duration  `toml:"timeout"`
		Scale   float64        `toml:"scale,omitempty"`
		Attrs   map[string]any `toml:"attrs"`
		Names   []string       `toml:"names"`
	} `toml:"ops"`
}

const validSettings = "[ops.a]\ntimeout = '2s'\nscale = 2\nattrs.Any.Thing = 1\nnames = ['x']\n"

func read(t *testing.T, text string) (s settings, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	err = Read(path, &s)
	return s, err
}

func TestReadFollowsTheStruct(t *testing.T) {
	s, err := read(t, validSettings)
	if err != nil {
		t.Fatal(err)
	}
	if a := s.Ops["a"]; a.Timeout != 2*time.Second || a.Scale != 2 || len(a.Attrs) != 1 {
		t.Errorf("got %+v", a)
	}
	for text, want := range map[string]string{
		validSettings + "timout = 1":        `c.toml:6: unknown key ops.a.timout: did you mean "timeout"?`,
		"ops.a.names = 'x'":                 "c.toml:1: ops.a.names: expected an array, got a string",
		"ops =\u00a0{}":                     "no-break space",
		"```toml":                           "Markdown fence",
		"ops.a = 2020-01-01":                "c.toml:1: ops.a: expected a table, got a date",
		strings.Repeat(" ", maxFileBytes+1): "limit of 16 MiB",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(validSettings)
	f.Add("\xff\xfeo\x00p\x00s\x00=\x001\x00")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read(t, text); err != nil && !strings.Contains(err.Error(), "c.toml") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
