//go:build unix

package native

import (
	"runtime"

	"github.com/ebitengine/purego"
)

func open(library string) (uintptr, error) {
	// The reason for a failure takes a second call, and dlerror keeps it for each thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func lookUp(handle uintptr, symbol string) (uintptr, error) { return purego.Dlsym(handle, symbol) }
