package pages

import (
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

func reserve(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
}

// preferHuge is advice, which a kernel without huge pages refuses harmlessly.
func preferHuge(data []byte) { _ = unix.Madvise(data, unix.MADV_HUGEPAGE) }

func preferSmall(data []byte) { _ = unix.Madvise(data, unix.MADV_NOHUGEPAGE) }

// release cannot fail on a mapping that reserve made.
func release(mapping []byte) { _ = unix.Munmap(mapping) }

// Collapse asks for huge pages in a shared mapping, for those that end between two offsets. Most
// systems give shared memory none unless asked this way, which Linux allows from 6.1 on.
func Collapse(mapping []byte, from, to int) {
	// Clearing the pages takes longer than packing weights into them, so several threads do it.
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for at := from &^ (hugePage - 1); at+hugePage <= to; at += hugePage {
		group.Go(func() error {
			_ = unix.Madvise(mapping[at:at+1], unix.MADV_POPULATE_WRITE) // Linux collapses no range that is empty.
			return unix.Madvise(mapping[at:at+hugePage], unix.MADV_COLLAPSE)
		})
	}
	_ = group.Wait() // Small pages will do.
}

// Protect makes a shared mapping read-only from its second huge page up to the last whole one
// before an offset. A stray write then kills this process, and spoils nothing for the next.
func Protect(mapping []byte, to int) {
	if to &^= hugePage - 1; to > hugePage {
		_ = unix.Mprotect(mapping[hugePage:to], unix.PROT_READ) // It is only a safeguard.
	}
}
