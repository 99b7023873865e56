//go:build !linux

package pages

// Other systems use Go's heap, whose collector gives the memory back in time.

func reserve(size int) ([]byte, error) { return make([]byte, size), nil }

func preferHuge([]byte) {}

func preferSmall([]byte) {}

func release([]byte) {}

// Collapse does nothing: only Linux gives shared memory huge pages after it is mapped.
func Collapse([]byte, int, int) {}

// Protect does nothing here.
func Protect([]byte, int) {}
