package toolchain

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/ops/sdk"
)

// BuildCached is Build, unless the cache has a module from the same files and SDKs. It
// then needs no compiler. A cache that is "", or cannot be written, only costs time.
func BuildCached(ctx context.Context, dir, cacheDir string, log *slog.Logger) ([]byte, error) {
	if _, _, err := compilerFor(dir); err != nil || cacheDir == "" {
		return Build(ctx, dir)
	}
	key, err := digest(os.DirFS(dir), sdk.Files)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", dir, err)
	}
	path := filepath.Join(cacheDir, key)
	var e entry
	if content, err := os.ReadFile(path); err == nil && gob.NewDecoder(bytes.NewReader(content)).Decode(&e) == nil && e.Sum == e.sum(dir) {
		return e.Module, nil
	}
	if e.Module, e.Outside, err = build(ctx, dir); err != nil {
		return nil, err
	}
	e.Sum = e.sum(dir)
	if err := e.store(path); err != nil {
		log.Warn("the op cannot be cached, so its next use needs the compiler again", "source", dir, "error", err)
	}
	return e.Module, nil
}

// entry is a module in the cache, with the files outside the op's folder that it was made from.
type entry struct {
	Module  []byte
	Outside []string
	// Sum covers both, so that an entry that is damaged or out of date is built again.
	Sum [sha256.Size]byte
}

func (e *entry) sum(dir string) [sha256.Size]byte {
	hash := sha256.New()
	for _, file := range e.Outside {
		content, _ := os.ReadFile(from(dir, file)) // One that is gone has changed.
		fmt.Fprintf(hash, "%x\n", sha256.Sum256(content))
	}
	hash.Write(e.Module)
	return [sha256.Size]byte(hash.Sum(nil))
}

func (e *entry) store(path string) error {
	var content bytes.Buffer
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), gob.NewEncoder(&content).Encode(e)); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o600)
}

// digest covers every file but those that are hidden, and those that building makes.
func digest(trees ...fs.FS) (string, error) {
	hash := sha256.New()
	var err error
	for _, tree := range trees {
		err = errors.Join(err, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || name == "." {
				return err
			}
			ignored := hidden(entry.Name()) || name == Product || name == "target" || name == "Cargo.lock"
			if ignored && entry.IsDir() {
				return fs.SkipDir
			}
			// Stat follows a link, which the entry does not.
			if info, err := fs.Stat(tree, name); ignored || err != nil || !info.Mode().IsRegular() {
				return nil
			}
			content, err := fs.ReadFile(tree, name)
			fmt.Fprintf(hash, "%q %x\n", name, sha256.Sum256(content))
			return err
		}))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
