package client

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	maxLineLength = 64 << 10
	maxTextLength = 4000
	keptLines     = 8
)

// printable makes a plugin's words safe to put in an error, and so on a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r // Map itself replaces what is not UTF-8
	}, text[:min(len(text), maxTextLength)])
}

// lineWriter passes on each line that is written to it, cut to a bounded length.
type lineWriter struct {
	emit    func(line string)
	partial []byte
}

func (w *lineWriter) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		w.partial = append(w.partial, line[:min(len(line), maxLineLength-len(w.partial))]...)
		if line[len(line)-1] == '\n' {
			w.flush()
		}
	}
	return len(text), nil
}

func (w *lineWriter) flush() {
	w.emit(string(w.partial))
	w.partial = w.partial[:0]
}

// output logs what a child prints, and keeps the lines most likely to say why it died.
type output struct {
	log *slog.Logger

	mu      sync.Mutex
	kept    []string
	crashed bool
}

func (o *output) add(line string) {
	if line = strings.TrimSpace(line); line == "" {
		return
	}
	if level, message, attrs, ok := parseRecord(line); ok {
		o.log.LogAttrs(context.Background(), level, printable(message), attrs...)
		if level < slog.LevelInfo {
			return
		}
		line = message
		for _, attr := range attrs {
			line += " " + attr.String()
		}
	} else {
		o.log.Info("plugin output", "line", printable(line))
	}
	o.keep(printable(line))
}

// parseRecord reads a line in the form that [slog.JSONHandler] writes.
func parseRecord(line string) (level slog.Level, message string, attrs []slog.Attr, ok bool) {
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	if decoder.Decode(&fields) != nil {
		return 0, "", nil, false
	}
	message, ok = fields[slog.MessageKey].(string)
	name, _ := fields[slog.LevelKey].(string)
	if !ok || level.UnmarshalText([]byte(name)) != nil {
		return 0, "", nil, false
	}
	delete(fields, slog.MessageKey)
	delete(fields, slog.LevelKey)
	delete(fields, slog.TimeKey)
	return level, message, attrsOf(fields), true
}

func attrsOf(fields map[string]any) (attrs []slog.Attr) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		attr := slog.Any(key, fields[key])
		switch value := fields[key].(type) {
		case map[string]any:
			attr.Value = slog.GroupValue(attrsOf(value)...)
		case json.Number:
			if n, err := value.Int64(); err == nil {
				attr.Value = slog.Int64Value(n)
			} else if x, err := value.Float64(); err == nil {
				attr.Value = slog.Float64Value(x)
			}
		}
		attrs = append(attrs, attr)
	}
	return attrs
}

func (o *output) keep(line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// The cause of a Go crash is at the top of a long trace.
	if !o.crashed && (strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") || strings.HasPrefix(line, "SIG")) {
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

func (o *output) lastLines() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.kept) == 0 {
		return ""
	}
	return "  " + strings.Join(o.kept, "\n  ")
}
