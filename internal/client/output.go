package client

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"
	"sync"
)

const (
	maxLineLength = 1000
	keptLines     = 8
)

// output logs what a child prints, and keeps the lines most likely to say why it died.
type output struct {
	log *slog.Logger

	mu      sync.Mutex
	partial []byte
	kept    []string
	crashed bool
}

func (o *output) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for line := range bytes.Lines(text) {
		o.partial = append(o.partial, line[:min(len(line), maxLineLength-len(o.partial))]...)
		if line[len(line)-1] == '\n' {
			o.endLine()
		}
	}
	return len(text), nil
}

func (o *output) endLine() {
	line := strings.ToValidUTF8(strings.TrimSpace(string(o.partial)), "\uFFFD")
	if o.partial = o.partial[:0]; line == "" {
		return
	}
	o.log.Info("plugin output", "line", line)
	// The cause of a Go crash is at the top of a long trace.
	if !o.crashed && (strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")) {
		o.crashed, o.kept = true, nil
	}
	if len(o.kept) == keptLines {
		if o.crashed {
			return
		}
		o.kept = slices.Delete(o.kept, 0, 1)
	}
	o.kept = append(o.kept, line)
}

func (o *output) lastWords() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.endLine(); len(o.kept) == 0 {
		return ""
	}
	return "  " + strings.Join(o.kept, "\n  ")
}
