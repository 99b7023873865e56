package onnx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/tenon-runtime/tenon/host/internal/format/filetype"
)

// maxBuffered bounds a file that has to be read whole. It is protobuf's own limit.
const maxBuffered = 1<<31 - 1

// source is the content of a file.
type source struct {
	io.ReaderAt
	size int64
	// name is the file's path as errors show it.
	name string
	// file is nil if the content is in memory.
	file io.Closer
	// open opened the file, and may do so again.
	open opener
}

func inMemory(data []byte) source {
	return source{ReaderAt: bytes.NewReader(data), size: int64(len(data))}
}

// opener opens a file by the name that errors show.
type opener func(name string) (fs.File, error)

// source opens a file that should hold the expected kind of thing.
func (open opener) source(name, expected string) (source, error) {
	file, err := open(name)
	var s source
	if err == nil {
		if s, err = newSource(file); s.file == nil {
			file.Close()
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // It would repeat the name.
	}
	if err != nil {
		return source{}, fmt.Errorf("%s: expected %s: %w", name, expected, err)
	}
	s.name, s.open = name, open
	return s, nil
}

func newSource(file fs.File) (source, error) {
	info, err := file.Stat()
	if err != nil {
		return source{}, err
	}
	if info.IsDir() {
		return source{}, errors.New("it is a folder, not a file")
	}
	if at, ok := file.(io.ReaderAt); ok && info.Mode().IsRegular() {
		return source{ReaderAt: at, size: info.Size(), file: file}, nil
	}
	data, err := io.ReadAll(io.LimitReader(file, maxBuffered))
	if len(data) == maxBuffered {
		err = errors.New("it cannot be read in parts, and is over the limit of 2 GiB for such files")
	}
	return inMemory(data), err
}

func (s source) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// extentReader reads an extent, and fails if its file ends early.
type extentReader struct {
	source source
	rest   Extent
}

func (r *extentReader) Read(p []byte) (int, error) {
	if r.rest.Size == 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.rest.Size)]
	n, err := r.source.ReadAt(p, r.rest.Offset)
	r.rest.Offset += int64(n)
	r.rest.Size -= int64(n)
	if r.rest.bools {
		normalizeBools(p[:n])
	}
	switch {
	case n == len(p):
		return n, nil
	case errors.Is(err, io.EOF):
		err = fmt.Errorf("truncated while open: %w", io.ErrUnexpectedEOF)
	}
	return n, fmt.Errorf("%s: reading at byte %d: %w", r.source.name, r.rest.Offset, err)
}

// identify says what a file is that could not be read, or returns "".
func (s source) identify() string {
	head := make([]byte, min(s.size, filetype.HeadBytes))
	if n, _ := s.ReadAt(head, 0); n < len(head) {
		return ""
	}
	return filetype.Identify(head)
}

// explain turns a failure to decode s as the expected thing into the most useful error.
func (s source) explain(expected string, err error) error {
	if what := s.identify(); what != "" {
		return fmt.Errorf("expected an %s, got %s", expected, what)
	}
	return fmt.Errorf("cannot read it as an %s: %w", expected, err)
}
