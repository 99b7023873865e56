package onnx

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// File is a model together with the open files that hold its large tensors.
// Its methods but Attach are safe for concurrent use.
type File struct {
	*Model
	// sources holds the files by location.
	sources map[string]source
}

// Open reads the named model, whose external data lies beside it in fsys. Files
// that lack a ReadAt method are read whole.
func Open(fsys fs.FS, name string) (*File, error) {
	return openFile(fsys.Open, name, func(location string) string {
		return path.Join(path.Dir(name), location)
	})
}

// OpenPath reads the model at an OS path. External data lies beside the path as
// given, even if that is a symbolic link, as in the Hugging Face cache.
func OpenPath(path string) (*File, error) {
	folder, _ := filepath.Split(path) // Not cleaned: "link/.." is not ".".
	return openFile(openOS, path, func(location string) string {
		return folder + filepath.FromSlash(location)
	})
}

func openOS(name string) (fs.File, error) { return os.Open(name) }

func openFile(open opener, name string, beside func(location string) string) (*File, error) {
	s, err := open.source(name, "an ONNX model")
	if err != nil {
		return nil, err
	}
	f := &File{sources: map[string]source{"": s}}
	x := &externals{file: f, open: open, beside: beside}
	if f.Model, err = readModel(s, x.resolve); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func readModel(s source, external func(t *Tensor, load bool) error) (*Model, error) {
	d := &decoder{source: s, external: external}
	m := d.model(d.root())
	if d.err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, s.explain("ONNX model", d.err))
	}
	if err := m.order(); err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return m, nil
}

// Attach opens a file of fsys that should hold the expected kind of thing, and returns its
// content. Extents whose location is its name then lie in it.
func (f *File) Attach(fsys fs.FS, name, expected string) (*io.SectionReader, error) {
	s, ok := f.sources[name]
	if !ok {
		var err error
		if s, err = opener(fsys.Open).source(name, expected); err != nil {
			return nil, err
		}
		if f.sources == nil {
			f.sources = map[string]source{}
		}
		f.sources[name] = s
	}
	return io.NewSectionReader(s, 0, s.size), nil
}

// With returns another model whose extents lie in f's files. Closing either closes both.
func (f *File) With(m *Model) *File { return &File{Model: m, sources: f.sources} }

// Reopen opens f's files again by their names, for a caller that needs their extents after f
// is closed. It fails for a file that had to be read whole, as a pipe does.
func (f *File) Reopen() (*File, error) {
	again := &File{sources: map[string]source{}}
	for location, s := range f.sources {
		err := errors.ErrUnsupported
		if s.file != nil {
			again.sources[location], err = s.open.source(s.name, "weights")
		}
		if err != nil {
			again.Close()
			return nil, err
		}
	}
	return again, nil
}

// Open returns the bytes of one of the model's extents. The reader fails, rather
// than ends early, if the file has shrunk.
func (f *File) Open(e *Extent) (io.Reader, error) {
	if e.parts != nil {
		return f.openParts(e.parts)
	}
	s, ok := f.sources[e.Location]
	if !ok {
		return nil, fmt.Errorf("%s has no external data at %q", f.sources[""].name, e.Location)
	}
	if e.Offset < 0 || e.Size < 0 || e.Size > s.size-e.Offset {
		if what := s.identify(); what != "" {
			return nil, fmt.Errorf("%s: expected %d bytes at offset %d, got %s", s.name, e.Size, e.Offset, what)
		}
		return nil, fmt.Errorf("%s is truncated: expected %d bytes at offset %d, but it has %d in all", s.name, e.Size, e.Offset, s.size)
	}
	return &extentReader{source: s, rest: *e}, nil
}

func (f *File) openParts(parts []*Extent) (_ io.Reader, err error) {
	readers := make([]io.Reader, len(parts))
	for i, part := range parts {
		if readers[i], err = f.Open(part); err != nil {
			return nil, err
		}
	}
	return io.MultiReader(readers...), nil
}

// Close closes the files. The Model stays usable, but not its extents.
func (f *File) Close() error {
	var errs []error
	for _, s := range f.sources {
		errs = append(errs, s.close())
	}
	return errors.Join(errs...)
}
