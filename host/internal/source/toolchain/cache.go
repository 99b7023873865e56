package toolchain

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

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
	// An entry ends with its own digest, so one that is cut short or damaged is built again.
	path := filepath.Join(cacheDir, key)
	if entry, err := os.ReadFile(path); err == nil && len(entry) > sha256.Size {
		if end := len(entry) - sha256.Size; sha256.Sum256(entry[:end]) == [sha256.Size]byte(entry[end:]) {
			return entry[:end], nil
		}
	}
	module, err := Build(ctx, dir)
	if err != nil {
		return nil, err
	}
	if err := store(path, module); err != nil {
		log.Warn("the op cannot be cached, so its next use needs the compiler again", "source", dir, "error", err)
	}
	return module, nil
}

func store(path string, module []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	sum := sha256.Sum256(module)
	return os.WriteFile(path, slices.Concat(module, sum[:]), 0o600)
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
