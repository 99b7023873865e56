// Package textfile takes the bytes of a text file and gives UTF-8 lines. The file is UTF-8,
// or the UTF-16 that its byte-order mark says, with any line ends. Every reader of users'
// text calls it.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLineBytes = 256 << 20
	// dosEnd is the Ctrl-Z with which DOS tools end a file.
	dosEnd = "\x1a"
)

// EncodingError reports the first line that is not text.
type EncodingError struct{ Line int }

func (e EncodingError) Error() string {
	return fmt.Sprintf("line %d is not UTF-8 text, nor UTF-16 with a byte-order mark, or has a zero byte: save the file as UTF-8", e.Line)
}

// Lines yields each line as it arrives, without its line end. Blank lines count, except
// those at the end of the file. An error is the last thing yielded.
func Lines(r io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		var held []string // blank lines that may turn out to end the file
		for line, err := range decode(r) {
			if err != nil {
				yield("", err)
				return
			}
			held = append(held, strings.TrimSuffix(line, dosEnd))
			if strings.TrimSpace(held[len(held)-1]) == "" {
				continue
			}
			for _, line := range held {
				if !yield(line, nil) {
					return
				}
			}
			held = held[:0]
		}
	}
}

// Read returns the [Lines] of a file of at most limit bytes, each ended by "\n".
func Read(r io.Reader, limit int) (string, error) {
	limited := &io.LimitedReader{R: r, N: int64(limit) + 1}
	var text strings.Builder
	for line, err := range Lines(limited) {
		if err != nil && limited.N > 0 { // the limit may cut a character in two
			return "", err
		}
		text.WriteString(line)
		text.WriteByte('\n')
	}
	if limited.N == 0 {
		return "", fmt.Errorf("the file passes the limit of %d MiB", limit>>20)
	}
	return text.String(), nil
}

// decode yields every line.
func decode(r io.Reader) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
		scanner.Buffer(nil, maxLineBytes+len("\r\n"))
		scanner.Split(splitLines())
		number := 1
		for ; scanner.Scan() && scanner.Err() == nil; number++ {
			// A zero byte is valid UTF-8, but is a sign of UTF-16 with no mark, or of a binary file.
			if line := scanner.Bytes(); !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
				yield("", EncodingError{number})
				return
			}
			if !yield(scanner.Text(), nil) {
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield("", fmt.Errorf("line %d passes the limit of %d MiB", number, maxLineBytes>>20))
		} else if err != nil {
			yield("", err)
		}
	}
}

// splitLines is like [bufio.ScanLines], but a lone CR ends a line too, and a long line is
// searched only once.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		end := len(data)
		if i := bytes.IndexAny(data[searched:], "\r\n"); i >= 0 {
			end = searched + i
		}
		rest := data[end:]
		if len(data) == 0 || !atEOF && (len(rest) == 0 || string(rest) == "\r") {
			searched = end
			return 0, nil, nil
		}
		searched = 0
		if bytes.HasPrefix(rest, []byte("\r\n")) {
			return end + 2, data[:end], nil
		}
		return min(end+1, len(data)), data[:end], nil
	}
}
