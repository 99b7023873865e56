//go:build unix

package cpu_test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// guarded returns memory that starts, or else ends, at a page that faults.
func guarded(t testing.TB, size int, atStart bool) []byte {
	page := os.Getpagesize()
	inner := (size/page + 1) * page
	mapping, err := unix.Mmap(-1, 0, inner+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(mapping) })
	if err := unix.Mprotect(mapping[page:page+inner], unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	if atStart {
		return mapping[page:][:size:size]
	}
	return mapping[page+inner-size:][:size:size]
}
