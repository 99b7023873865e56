package literal

import (
	"bufio"
	"errors"
	"io"
	"testing"
)

func TestFailedWriteEndsTheJSON(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	out, formatted := jsonWriter{bufio.NewWriterSize(w, 16)}, 0
	out.nested([]int{100, 100}, 0, func(int) string { formatted++; return "1" })
	if err := out.Flush(); formatted > 16 || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("formatted %d elements, and got %v", formatted, err)
	}
}
