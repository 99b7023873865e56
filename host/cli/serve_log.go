package cli

import (
	"bytes"
	"io"
	"log/slog"
	"sync/atomic"
	"time"
)

// logQueue passes a server's lines on to stderr. If nobody reads that, it drops lines rather than
// hold up requests, and says how many once it can write again.
type logQueue struct {
	lines   chan []byte
	dropped atomic.Int64
	flushed chan struct{}
}

func newLogQueue(to io.Writer) *logQueue {
	const room = 4096
	q := &logQueue{lines: make(chan []byte, room), flushed: make(chan struct{})}
	go func() {
		defer close(q.flushed)
		direct := slog.New(slog.NewTextHandler(to, nil))
		for line := <-q.lines; line != nil; line = <-q.lines {
			_, _ = to.Write(line) // there is nowhere else to say that it failed
			if count := q.dropped.Swap(0); count > 0 {
				direct.Warn("stderr was not read in time, and lines were dropped", "count", count)
			}
		}
	}()
	return q
}

func (q *logQueue) Write(line []byte) (int, error) {
	select {
	case q.lines <- bytes.Clone(line):
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}

// close waits a while for the lines that are left.
func (q *logQueue) close() {
	const patience = 2 * time.Second
	go func() { q.lines <- nil }()
	select {
	case <-q.flushed:
	case <-time.After(patience):
	}
}
