//go:build !linux || tenon_portable

package client

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
)

var (
	// Self is the path that starts this program again, unless the file has changed.
	Self, errSelf = os.Executable()

	startedAs, errStartedAs = identify(Self)
)

// build tells executables apart, cheaply enough to be read whenever a program starts.
// The head of the file has Go's build ID, which is a hash of all the rest.
type build struct {
	size int64
	head [sha256.Size]byte
}

func identify(path string) (build, error) {
	file, err := os.Open(path)
	if err != nil {
		return build{}, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 64<<10))
	size, errSize := file.Seek(0, io.SeekEnd)
	return build{size, sha256.Sum256(head)}, errors.Join(err, errSize)
}

// checkSelf refuses another build, whose children may not understand this host.
func checkSelf() error {
	const advice = "restart the program, or give the device a plugin of its own"
	switch now, err := identify(Self); {
	case errSelf != nil || errStartedAs != nil || err != nil:
		return fmt.Errorf("reading this program's executable: %w; %s", cmp.Or(errSelf, errStartedAs, err), advice)
	case now != startedAs:
		return fmt.Errorf("%s has changed since this program started; %s", Self, advice)
	}
	return nil
}
