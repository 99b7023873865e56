//go:build tenon_portable

package shm

import "os"

// Temporary files stand in for macOS's objects, since a container's /dev/shm is small.

func openNamed(name string, flags int) (*os.File, error) {
	return os.OpenFile(os.TempDir()+name, flags, 0o600)
}

func unlinkNamed(name string) error { return os.Remove(os.TempDir() + name) }
