//go:build !linux

package region

import (
	"errors"
	"os"
)

func open(string) (*os.File, error) {
	return nil, errors.New("clients' shared memory works only on Linux")
}
