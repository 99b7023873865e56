package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/tenon-runtime/tenon/host/internal/report/display"
)

// console is stdout or stderr. It is safe for concurrent use, and remembers its
// first error, so that a result lost to a full disk fails the command.
type console struct {
	mu  sync.Mutex
	w   io.Writer
	err error
}

func (c *console) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := c.w.Write(data)
	c.err = cmp.Or(c.err, err)
	return n, err
}

func (c *console) printf(format string, args ...any) { fmt.Fprintf(c, format, args...) }

func (c *console) printJSON(v any) error {
	encoder := json.NewEncoder(c)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

func (c *console) isTerminal() bool {
	file, ok := c.w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func printable(text string) string { return display.Printable(text) }

// oneLine is like printable, but joins lines.
func oneLine(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }
