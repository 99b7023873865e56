package cli

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/config"
	"github.com/tenon-runtime/tenon/host/internal/format/datafile"
)

// refuseOverwrite returns an error if writing to path would destroy one of the inputs.
func refuseOverwrite(path string, inputs []string) error {
	old := datafile.Stat(path)
	for _, input := range inputs {
		if old != nil && old.Mode().IsRegular() && os.SameFile(old, datafile.Stat(input)) {
			return usagef("-o %s would replace the input %s: write to another file", path, input)
		}
	}
	return nil
}

// writeOutputs replaces a file with the outputs that add gives it. An error of add is returned as it is.
func writeOutputs(ctx context.Context, path string, ports []datafile.Port, add func(*datafile.Outputs) error) (failure error) {
	file := &datafile.Outputs{Ports: ports}
	file.Format, _ = datafile.FormatOf(path)
	defer file.Release()
	if old := datafile.Stat(path); old == nil || old.Mode().IsRegular() {
		// The system's folder for temporary files may be memory.
		file.Folder, _ = config.Resolve("", filepath.Dir(path)) // writeFile reports the error
	}
	err := writeFile(ctx, path, func(w io.Writer) error {
		file.To = w
		if failure = add(file); failure != nil {
			return failure
		}
		return file.Finish()
	})
	return cmp.Or(failure, err)
}

// writeFile replaces a file atomically, so that a full disk or an interrupt leaves
// the old one whole.
func writeFile(ctx context.Context, path string, write func(io.Writer) error) error {
	// A shell leaves alone the ~ of --svg=~/FILE.
	resolved, err := config.Resolve("", path)
	if err == nil {
		err = replaceFile(ctx, resolved, write)
	}
	return cannotWrite(path, err)
}

func cannotWrite(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // its path may be the temporary one
	}
	return labelled("cannot write "+path, err)
}

func replaceFile(ctx context.Context, path string, write func(io.Writer) error) error {
	old, missing := os.Stat(path)
	if missing == nil && !old.Mode().IsRegular() {
		// A pipe or a terminal is written to, not replaced.
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(writeBuffered(ctx, file, write), file.Close())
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
	if err := cmp.Or(writeAndSync(ctx, file, write), file.Close(), ctx.Err()); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

func writeAndSync(ctx context.Context, file *os.File, write func(io.Writer) error) error {
	if err := writeBuffered(ctx, file, write); err != nil {
		return err
	}
	return file.Sync()
}

func writeBuffered(ctx context.Context, w io.Writer, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(interruptible{ctx, w}, 64<<10)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// interruptible ends a long write soon after Ctrl-C. Otherwise a second one would kill the
// process, and leave the temporary file behind.
type interruptible struct {
	ctx context.Context
	w   io.Writer
}

func (i interruptible) Write(data []byte) (written int, err error) {
	for part := range slices.Chunk(data, 4<<20) {
		if err := i.ctx.Err(); err != nil {
			return written, err
		}
		n, err := i.w.Write(part)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
