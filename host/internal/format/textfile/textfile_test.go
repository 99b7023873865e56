package textfile

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func TestEncodingsAndLineEnds(t *testing.T) {
	for _, file := range []string{
		"é \n\nb", "é \r\n\r\nb\r\n \r\n\x1a", "é \r\rb\r", "\ufeffé \n\r\nb\n",
		"\xff\xfe\xe9\x00 \x00\n\x00\n\x00b\x00", "\xfe\xff\x00\xe9\x00 \x00\n\x00\n\x00b",
	} {
		if got, err := Read(iotest.OneByteReader(strings.NewReader(file)), 1<<20); got != "é \n\nb\n" || err != nil {
			t.Errorf("%q: got %q, %v", file, got, err)
		}
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for file, line := range map[string]int{"a\ncaf\xe9\n": 2, "a\x00b\x00": 1, "\ufeffa\n\n\xff": 3, "\xff\xfe\x00\x00a\x00\x00\x00": 1} {
		if _, err := Read(strings.NewReader(file), 1<<20); !errors.Is(err, EncodingError{line}) {
			t.Errorf("%q: got %v, want line %d", file, err, line)
		}
	}
}

func TestLinesArriveBeforeTheFileEnds(t *testing.T) {
	broken := errors.New("broken")
	var got []string
	var last error
	for line, err := range Lines(io.MultiReader(strings.NewReader("one\ntwo\nthr"), iotest.ErrReader(broken))) {
		got, last = append(got, line), err
	}
	if strings.Join(got, "|") != "one|two|" || !errors.Is(last, broken) {
		t.Errorf("got %q, %v", got, last)
	}
}

func TestLimit(t *testing.T) {
	full := strings.Repeat("é", 1<<19)
	if _, err := Read(strings.NewReader(full), 1<<20); err != nil {
		t.Error(err)
	}
	if _, err := Read(strings.NewReader(full+"é"), 1<<20); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("a\r\nb\r\r\n")
	f.Add("\xff\xfea\x00\r\x00")
	f.Fuzz(func(t *testing.T, file string) {
		whole, err := Read(strings.NewReader(file), 1<<20)
		slow, slowErr := Read(iotest.OneByteReader(strings.NewReader(file)), 1<<20)
		if whole != slow || (err == nil) != (slowErr == nil) || !utf8.ValidString(whole) || strings.ContainsAny(whole, "\r\x00") {
			t.Errorf("got %q, %v at once and %q, %v byte by byte", whole, err, slow, slowErr)
		}
	})
}
