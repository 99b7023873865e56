package native

import (
	"runtime"
	"strings"
	"sync"
	"testing"
)

// Many goroutines on several threads make the scheduler move them between the two calls of a failed load.
func TestAMissingLibraryAlwaysHasItsReason(t *testing.T) {
	const library = "no-such-library"
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var loaders sync.WaitGroup
	for range 16 {
		loaders.Go(func() {
			for range 200 {
				if err := Load(library, &struct{}{}, nil); err == nil || !strings.Contains(err.Error(), library) {
					t.Errorf("got %q", err)
					return
				}
			}
		})
	}
	loaders.Wait()
}
