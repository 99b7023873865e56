//go:build unix

package shm

import "golang.org/x/sys/unix"

// Commit makes the first size bytes of a reserved segment usable. Here they all are.
func (*Segment) Commit(int) error { return nil }

func unmap(data []byte) { _ = unix.Munmap(data) } // fails only if data is no mapping
