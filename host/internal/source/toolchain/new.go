// Package toolchain takes an op's folder and gives its WebAssembly module, built by the
// compiler of its language. It also writes the folder that `tenon op new` starts from.
package toolchain

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/ops/sdk"
)

// Languages are those that have an SDK.
var Languages = []string{"go", "rust", "c"}

//go:embed templates
var templates embed.FS

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// New writes an op that doubles its input, with a test and a copy of the SDK, in a folder
// that is empty or does not exist.
func New(dir, language string) error {
	if !slices.Contains(Languages, language) {
		return fmt.Errorf("expected a language among %q, got %q", Languages, language)
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !hidden(e.Name()) }) {
		return fmt.Errorf("%s is not empty", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// The name goes into source code, and must suit Go and Cargo.
	name := unfitForName.ReplaceAllString(filepath.Base(absolute), "_")
	if err := unpack(templates, path.Join("templates", language), dir, "OP_NAME", name); err != nil {
		return err
	}
	return unpack(sdk.Files, language, filepath.Join(dir, "sdk"))
}

func hidden(name string) bool { return strings.HasPrefix(name, ".") }

// unpack copies a folder, replacing old strings with new.
func unpack(files fs.FS, folder, to string, oldnew ...string) error {
	return fs.WalkDir(files, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(to, strings.TrimSuffix(strings.TrimPrefix(name, folder), ".tmpl"))
		if entry.IsDir() {
			return os.MkdirAll(target, 0o777)
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return os.WriteFile(target, []byte(strings.NewReplacer(oldnew...).Replace(string(content))), 0o666)
	})
}
