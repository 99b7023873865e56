package datafile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/filetype"
	"github.com/tenon-runtime/tenon/host/internal/format/literal"
	"github.com/tenon-runtime/tenon/host/internal/format/table"
	"github.com/tenon-runtime/tenon/host/internal/format/textfile"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Row is one text, or the bytes of one picture.
type Row struct {
	Text string
	// File is where it comes from, if anywhere. Line and Item count from 1, and are 0 if unknown.
	File       string
	Line, Item int
}

// Place says where a row comes from, for a message. It is empty for a lone literal.
func (r Row) Place() string {
	switch {
	case r.Line > 0:
		return fmt.Sprintf("%s: line %d", r.File, r.Line)
	case r.Item > 0:
		return strings.TrimPrefix(fmt.Sprintf("%s: item %d", r.File, r.Item), ": ")
	}
	return r.File
}

// List is the rows of one input, which are read as they are needed.
type List struct {
	// Rows can be read once. An error is the last thing yielded.
	Rows iter.Seq2[Row, error]
	// Done of Total, in bytes or in files, have been read. Total is 0 for a pipe.
	Done, Total int64

	file *os.File
}

// Close also ends a read that waits on a pipe.
func (l *List) Close() {
	if l.file != nil {
		_ = l.file.Close() // it was only read
	}
}

// Literals lists the strings of a literal, as JSON or TOML decodes it.
func Literals(value any, port Port) (*List, error) {
	list := &List{}
	return list, list.takeWhole("", value, port)
}

// takeWhole makes the rows of content that is already in memory.
func (l *List) takeWhole(path string, content any, port Port) error {
	if picture, is := content.(pixels); is {
		picture.Release()
		return errors.New("expected text, got a picture")
	}
	value, err := (&Inputs{}).valueFor(content, port)
	if err != nil {
		return err
	}
	defer tensor.Sequence{value}.Release()
	texts, err := tensor.Read[string](value)
	if err != nil {
		return err
	}
	if shape := value.(*tensor.Tensor).Shape(); len(texts) == 0 || len(shape) > 0 && shape[0] != len(texts) {
		return fmt.Errorf("expected a list of one or more strings, got %v", value)
	}
	l.Total = int64(len(texts))
	l.Rows = func(yield func(Row, error) bool) {
		for i, text := range texts {
			row := Row{Text: text, File: path}
			if len(texts) > 1 {
				row.Item = i + 1
			}
			l.Done++
			if !yield(row, nil) {
				return
			}
		}
	}
	return nil
}

// TextOptions say where a file's texts are.
type TextOptions struct {
	// Column, if not empty, is the column or key that has them. The default is the input's name.
	Column string
	Header table.Header
	// Shared is set if the file gives several inputs, so that it must name each.
	Shared bool
}

// Texts lists the strings of a file. Lines, tables and JSON Lines may be of any length.
// Other formats are read whole. The caller closes the list.
func Texts(path string, port Port, options TextOptions) (*List, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	list := &List{file: file}
	if err := list.readTexts(path, port, options); err != nil {
		list.Close()
		return nil, inFile(path, err)
	}
	return list, nil
}

// startsJSONTexts does not match a line such as "[CLS] a".
var startsJSONTexts = regexp.MustCompile(`^\x{feff}?\s*[\[{][\s\[{]*"`)

// peekBytes is how far a pipe is read ahead, to find the end of its first line.
const peekBytes = 64 << 10

func (l *List) readTexts(path string, port Port, o TextOptions) error {
	info, err := l.file.Stat()
	if err != nil {
		return err
	}
	buffered, kind := bufio.NewReaderSize(l.file, peekBytes), extension(path)
	head, _ := buffered.Peek(filetype.HeadBytes) // an error comes again with the next read
	named := o.Shared || o.Column != ""
	port.Name = cmp.Or(o.Column, port.Name)
	isTable, isJSON := kind == ".csv" || kind == ".tsv", kind == ".json" || !IsFileName(path) && startsJSONTexts.Match(head)
	if isJSON && kind != ".json" {
		if head, _ = buffered.Peek(peekBytes); isJSONLines(string(head)) {
			kind, isJSON = ".jsonl", false
		}
		head = head[:min(len(head), filetype.HeadBytes)]
	}
	if isJSON || !isText(kind, head) {
		source, err := seekable(l.file, buffered)
		if err != nil {
			return err
		}
		content, err := decode(kind, source)
		if err == nil && named && !hasMember(content, port.Name) {
			err = fmt.Errorf("expected values by name, with one named %q", port.Name)
		}
		if err != nil {
			return err
		}
		return l.takeWhole(path, content, port)
	}

	if info.Mode().IsRegular() {
		l.Total = info.Size()
	}
	lines := textfile.Lines(countingReader{buffered, &l.Done})
	var cells iter.Seq2[table.Cell, error]
	switch {
	case kind == ".jsonl":
		cells = jsonLines(lines, port.Name, named)
	case isTable, named, o.Header == table.Present:
		cells = table.Column(lines, table.Options{CSV: true, TSV: kind == ".tsv", Header: o.Header, Names: []string{port.Name}}, !named)
	case o.Header == table.Detect:
		cells = numbered(headerless(lines, port.Name, kind == ".txt"))
	default:
		cells = numbered(lines)
	}
	l.Rows = func(yield func(Row, error) bool) {
		empty := true
		for cell, err := range cells {
			empty = false
			if !yield(Row{Text: cell.Text, File: path, Line: cell.Line}, inFile(path, err)) || err != nil {
				return
			}
		}
		if empty {
			yield(Row{}, fmt.Errorf("%s: the file has no rows", path))
		}
	}
	return nil
}

func hasMember(content any, name string) bool {
	arrays, _ := content.(tensor.Map)
	object, _ := content.(map[string]any)
	return arrays[name] != nil || object[name] != nil
}

// isText reports whether a file is text, by its extension and its first bytes.
func isText(kind string, head []byte) bool {
	if len(head) == 0 || slices.Contains(binaryExtensions, kind) || slices.Contains(workbookExtensions, kind) {
		return false
	}
	what := filetype.Identify(head)
	return what == "" || strings.HasPrefix(what, "text ") || kind == ".txt" && !strings.Contains(what, "Git LFS")
}

type countingReader struct {
	io.Reader
	count *int64
}

func (c countingReader) Read(data []byte) (int, error) {
	n, err := c.Reader.Read(data)
	*c.count += int64(n)
	return n, err
}

// headerless yields lines that are each a text, or an error if they turn out to be a table.
func headerless(lines iter.Seq2[string, error], name string, isTXT bool) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		first := true
		for line, err := range lines {
			if first && err == nil {
				first, err = false, table.RefuseHeader(line, name, !isTXT)
			}
			if !yield(line, err) || err != nil {
				return
			}
		}
	}
}

func numbered(lines iter.Seq2[string, error]) iter.Seq2[table.Cell, error] {
	return func(yield func(table.Cell, error) bool) {
		number := 0
		for line, err := range lines {
			number++
			if !yield(table.Cell{Text: line, Line: number}, err) {
				return
			}
		}
	}
}

// jsonLines yields the string under key in each line's object. Unless named is set, a line
// may also be a bare string.
func jsonLines(lines iter.Seq2[string, error], key string, named bool) iter.Seq2[table.Cell, error] {
	return func(yield func(table.Cell, error) bool) {
		for line, err := range numbered(lines) {
			if err == nil && strings.TrimSpace(line.Text) == "" {
				continue
			}
			if err == nil {
				line.Text, err = stringOfLine(line, key, named)
			}
			if !yield(line, err) {
				return
			}
		}
	}
}

func stringOfLine(line table.Cell, key string, named bool) (string, error) {
	value, err := literal.ParseJSONLine(line.Line, line.Text)
	if err != nil {
		return "", err
	}
	if object, keyed := value.(map[string]any); keyed || named {
		value = object[key]
	}
	text, isString := value.(string)
	if !isString {
		return "", fmt.Errorf("line %d: expected an object with a string under %q, got %.60q; --columns picks another key", line.Line, key, line.Text)
	}
	return text, nil
}
