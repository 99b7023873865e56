package client

import (
	"io"
	"os"
)

// tap reads one of a child's outputs. Package exec would too, but it waits for the end
// of the output before it tells of the child's, and a grandchild may keep the pipe open.
type tap struct {
	ours, childs *os.File
	dry          chan struct{}
}

func newTap(emit func(line string)) (*tap, error) {
	ours, childs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	t := &tap{ours, childs, make(chan struct{})}
	go func() {
		defer close(t.dry)
		lines := &lineWriter{emit: emit}
		_, _ = io.Copy(lines, ours) // any error is the end
		lines.flush()
	}()
	return t, nil
}

// close returns when the last line has been emitted. Only a descendant that has left
// the child's group can keep it waiting.
func (t *tap) close() {
	t.childs.Close()
	comesInTime(t.dry)
	t.ours.Close()
	<-t.dry
}
