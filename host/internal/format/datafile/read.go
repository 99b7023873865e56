// Package datafile takes the files that users give with -i and gives a model's inputs, and
// writes outputs to the file that -o names. It tells formats apart, and leaves each to its own
// package. Package cli calls it.
//
// A new format for input gets a case in decode and, if it gives a new kind of content, in
// Inputs.valueFor. One for output gets an entry in formats.
package datafile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/filetype"
	"github.com/tenon-runtime/tenon/host/internal/format/literal"
	"github.com/tenon-runtime/tenon/host/internal/format/onnxvalue"
	"github.com/tenon-runtime/tenon/host/internal/format/picture"
	"github.com/tenon-runtime/tenon/host/internal/format/textfile"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
	"github.com/tenon-runtime/tenon/internal/storage"
)

const (
	maxTextBytes = 256 << 20
	maxPipeBytes = 1<<31 - 1
)

var (
	textExtensions     = []string{".json", ".jsonl", ".txt", ".csv", ".tsv"}
	binaryExtensions   = append([]string{".npy", ".npz", ".safetensors", ".pb"}, picture.Extensions...)
	workbookExtensions = []string{".xlsx", ".xls", ".ods"}
	startsJSON         = regexp.MustCompile(`^\s*[\[{]`)
)

// IsFileName reports whether text ends in the extension of a format that can be read.
func IsFileName(text string) bool {
	return slices.Contains(textExtensions, extension(text)) || slices.Contains(binaryExtensions, extension(text))
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// These are the kinds of content that cannot become a value until the input is known.
type (
	// protobuf is a .pb file, whose message depends on the input's type.
	protobuf []byte
	// pixels are a picture's.
	pixels struct{ *tensor.Tensor }
	// rows is text with a row a line. In a CSV or TSV file, even strings have columns.
	rows struct {
		text         string
		isCSV, isTSV bool
	}
)

// read returns a *tensor.Tensor, a tensor.Map, a JSON literal, or one of the kinds above.
func read(path string) (content any, err error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	source, err := seekable(file, file)
	if err == nil {
		content, err = decode(extension(path), source)
	}
	return content, inFile(path, err)
}

func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

// seekable reads a pipe whole, through r, which may have buffered its start.
func seekable(file *os.File, r io.Reader) (*io.SectionReader, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("expected a file, got a folder")
	case info.Mode().IsRegular():
		return io.NewSectionReader(file, 0, info.Size()), nil
	}
	data, err := io.ReadAll(io.LimitReader(r, maxPipeBytes+1))
	if len(data) > maxPipeBytes {
		err = tooLarge(maxPipeBytes)
	}
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

func tooLarge(limit int) error {
	return fmt.Errorf("the file passes the limit of %s", storage.FormatSize(limit))
}

// decode goes by a file's first bytes where they tell, since a pipe has no extension and a
// picture's is often wrong.
func decode(kind string, source *io.SectionReader) (any, error) {
	head := make([]byte, min(source.Size(), filetype.HeadBytes))
	if _, err := source.ReadAt(head, 0); err != nil && len(head) > 0 {
		return nil, err
	}
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	what := filetype.Identify(head)
	maybeText := what == "" || strings.HasPrefix(what, "text ")
	switch {
	case kind == ".pb" && source.Size() > onnxvalue.MaxBytes:
		return nil, tooLarge(onnxvalue.MaxBytes)
	case kind == ".pb":
		data := make(protobuf, source.Size())
		_, err := io.ReadFull(source, data)
		return data, err
	case len(head) == 0:
		return nil, errors.New("the file is empty")
	case slices.Contains(workbookExtensions, kind):
		return nil, errors.New("a workbook cannot be read: save its sheet as CSV")
	case len(head) > 8 && string(head[4:9]) == "\x00\x00\x00\x00{":
		return wire.ReadSafetensors(source, source.Size())
	case starts("PK\x03\x04"), starts("PK\x05\x06"):
		return wire.ReadNPZ(source, source.Size())
	case starts("\x93NUMPY"), starts("\x80"): // the second is a pickle, which is refused by name
		return wire.ReadNPY(source, source.Size())
	case strings.HasSuffix(what, " picture"), maybeText && slices.Contains(picture.Extensions, kind):
		t, err := wire.ReadImage(source, source.Size())
		return pixels{t}, err
	case slices.Contains(binaryExtensions, kind):
		return nil, fmt.Errorf("expected a %s file, got %s", kind, cmp.Or(what, fmt.Sprintf("one that starts %.8q", head)))
	case isText(kind, head):
		return decodeText(kind, source)
	}
	return nil, fmt.Errorf("expected tensors, text or a picture, got %s", what)
}

func decodeText(kind string, source *io.SectionReader) (any, error) {
	if source.Size() > maxTextBytes {
		return nil, tooLarge(maxTextBytes)
	}
	text, err := textfile.Read(source, maxTextBytes)
	switch known := slices.Contains(textExtensions, kind); {
	case err != nil && !known:
		return nil, fmt.Errorf("the file is not one of %s, and %w", strings.Join(binaryExtensions, " "), err)
	case err != nil:
		return nil, err
	case kind == ".jsonl", !known && startsJSON.MatchString(text) && isJSONLines(text):
		return literal.ParseJSONLines(text)
	case kind == ".json", !known && startsJSON.MatchString(text):
		return literal.ParseJSON(text)
	}
	return rows{text, kind == ".csv" || kind == ".tsv", kind == ".tsv"}, nil
}

// isJSONLines reports whether JSON has a second value on the line after its first.
func isJSONLines(text string) bool {
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	first = strings.TrimSpace(first)
	return (strings.HasSuffix(first, "}") || strings.HasSuffix(first, "]")) && startsJSON.MatchString(rest)
}
