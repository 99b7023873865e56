package pages

import "golang.org/x/sys/unix"

func reserve(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
}

// preferHuge is advice, which a kernel without huge pages refuses harmlessly.
func preferHuge(data []byte) { _ = unix.Madvise(data, unix.MADV_HUGEPAGE) }

func preferSmall(data []byte) { _ = unix.Madvise(data, unix.MADV_NOHUGEPAGE) }

// release cannot fail on a mapping that reserve made.
func release(mapping []byte) { _ = unix.Munmap(mapping) }
