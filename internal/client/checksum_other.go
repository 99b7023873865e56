//go:build !linux

package client

import (
	"io"
	"os"
	"os/exec"
)

// pin checks cmd's executable. The caller calls release once cmd has started. Until
// then the file is held open, which on Windows keeps it from being renamed or deleted.
func pin(cmd *exec.Cmd, digest string) (release func(), err error) {
	held, err := os.Open(cmd.Path)
	if err != nil {
		return nil, err
	}
	if err := copyChecked(io.Discard, cmd.Path, digest); err != nil {
		held.Close()
		return nil, err
	}
	return func() { held.Close() }, nil
}
