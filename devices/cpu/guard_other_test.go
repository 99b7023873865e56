//go:build !unix

package cpu_test

import "testing"

// guarded returns plain memory: only Unix has guard pages in these tests.
func guarded(_ testing.TB, size int, _ bool) []byte { return make([]byte, size) }
