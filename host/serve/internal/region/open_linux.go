package region

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// open is shm_open. Tenon's own memory has no name, so no key reaches it.
func open(key string) (*os.File, error) {
	name := strings.TrimLeft(key, "/")
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
		return nil, errors.New("its key is not the name of shared memory")
	}
	file, err := os.OpenFile("/dev/shm/"+name, os.O_RDWR|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("its shared memory cannot be opened: %w", errors.Unwrap(err))
	}
	return file, nil
}
