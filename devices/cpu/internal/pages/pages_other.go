//go:build !linux

package pages

// Other systems use Go's heap, whose collector gives the memory back in time.

func reserve(size int) ([]byte, error) { return make([]byte, size), nil }

func preferHuge([]byte) {}

func preferSmall([]byte) {}

func release([]byte) {}
