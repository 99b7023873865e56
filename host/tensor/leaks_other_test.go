//go:build !linux && !windows

package tensor_test

import "testing"

func checkLeaks(t *testing.T) func() {
	return func() { t.Log("descriptors and mappings are counted only on Linux and Windows") }
}
