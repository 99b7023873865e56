package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const zipMagic = "PK"

// notFormat says what a file is instead of the expected thing, as far as its first bytes tell.
func notFormat(expected string, start []byte) error {
	switch {
	case len(start) == 0:
		return errors.New("the file is empty")
	case start[0] == 0x80:
		return errors.New("the file is a Python pickle, which is never loaded: write it with numpy.save")
	case bytes.HasPrefix(start, []byte(zipMagic)):
		return fmt.Errorf("the file is a zip archive, such as an npz, and not %s", expected)
	case bytes.HasPrefix(start, []byte(npyMagic)):
		return fmt.Errorf("the file is an npy, and not %s", expected)
	}
	return fmt.Errorf("not %s: it starts with %q", expected, start)
}

func truncated(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is truncated")
	}
	return err
}
