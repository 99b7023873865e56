package tensor_test

import (
	"os"
	"runtime"
	"strings"
)

// holdings is what a process has. Segments and sockets have no names, so once no
// process has them, nothing of them is left.
type holdings struct{ descriptors, mappings, goroutines int }

func holdingsNow() holdings {
	mappings := strings.Count(string(must(os.ReadFile("/proc/self/maps"))), " (deleted)") // so is a memfd
	return holdings{len(must(os.ReadDir("/proc/self/fd"))), mappings, runtime.NumGoroutine()}
}

func (h holdings) within(limit holdings) bool {
	return h.descriptors <= limit.descriptors && h.mappings <= limit.mappings && h.goroutines <= limit.goroutines
}
