package filetype

import (
	"bytes"
	"errors"
	"fmt"
)

// NotFormat is the error for a file that should hold tensors and starts with other bytes.
func NotFormat(expected string, start []byte) error {
	switch {
	case len(start) == 0:
		return errors.New("the file is empty")
	case start[0] == 0x80:
		return errors.New("the file is a Python pickle, which is never loaded: write it with numpy.save")
	case bytes.HasPrefix(start, []byte("PK")):
		return fmt.Errorf("the file is a zip archive, such as an npz, and not %s", expected)
	case bytes.HasPrefix(start, []byte("\x93NUMPY")):
		return fmt.Errorf("the file is an npy, and not %s", expected)
	}
	return fmt.Errorf("not %s: it starts with %q", expected, start)
}
