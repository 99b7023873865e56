package cli

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// writeFile replaces a file atomically, so that a full disk or an interrupt leaves
// the old one whole.
func writeFile(ctx context.Context, path string, write func(io.Writer) error) error {
	err := replaceFile(ctx, path, write)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // its path may be the temporary one
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func replaceFile(ctx context.Context, path string, write func(io.Writer) error) error {
	old, missing := os.Stat(path)
	if missing == nil && !old.Mode().IsRegular() {
		// A pipe or a terminal is written to, not replaced.
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(writeBuffered(file, write), file.Close())
	}
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	temporary := filepath.Join(filepath.Dir(path), ".tenon-"+rand.Text())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	if missing == nil {
		_ = file.Chmod(old.Mode().Perm()) // some file systems have no modes
	}
	if err := errors.Join(writeBuffered(file, write), file.Sync(), file.Close(), ctx.Err()); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

func writeBuffered(w io.Writer, write func(io.Writer) error) error {
	buffered := bufio.NewWriter(w)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}
