package client

import (
	"io"
	"os"
)

// outputPipe reads one of a child's outputs. Package exec would too, but it reports the
// child's exit only once the pipe closes, and a grandchild may keep that open.
type outputPipe struct {
	ours, child *os.File
	drained     chan struct{}
}

func newOutputPipe(emit func(line string)) (*outputPipe, error) {
	ours, child, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	t := &outputPipe{ours, child, make(chan struct{})}
	go func() {
		defer close(t.drained)
		lines := &lineWriter{emit: emit}
		_, _ = io.Copy(lines, ours) // any error is the end
		lines.flush()
	}()
	return t, nil
}

// close returns when the last line has been emitted. Only a descendant that has left
// the child's group can keep it waiting.
func (t *outputPipe) close() {
	t.child.Close()
	awaitEvent(t.drained)
	t.ours.Close()
	<-t.drained
}
