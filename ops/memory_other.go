//go:build !linux

package ops

import "errors"

// Here the memory is an ordinary slice, and every tensor is copied.
const canMap = false

func reserveAddresses() ([]byte, error) { return []byte{}, nil }

func dieOnFault() error { return nil }

func grow(memory []byte, size int) ([]byte, error) {
	return append(memory, make([]byte, size-len(memory))...), nil
}

func mapShared(_, _ []byte, _ bool) error { return errors.ErrUnsupported }

func unmapShared(pages []byte) error {
	clear(pages)
	return nil
}
