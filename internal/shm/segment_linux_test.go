//go:build !tenon_portable

package shm

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestALimitOnFilesIsNamed(t *testing.T) {
	var before unix.Rlimit
	must(0, unix.Getrlimit(unix.RLIMIT_FSIZE, &before))
	// The limit is the whole process's, so it leaves room for the test's own log.
	const limit = 1 << 28
	must(0, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: min(limit, before.Cur), Max: before.Max}))
	defer func() { must(0, unix.Setrlimit(unix.RLIMIT_FSIZE, &before)) }()
	if _, err := Reserve(2 * limit); err == nil || !strings.Contains(err.Error(), "ulimit -f") {
		t.Errorf("got %v", err)
	}
}
