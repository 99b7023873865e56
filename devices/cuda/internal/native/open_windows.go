package native

import (
	"fmt"

	"golang.org/x/sys/windows"
)

// open looks in the system's folders and beside the executable, and never in the current folder.
func open(library string) (uintptr, error) {
	handle, err := windows.LoadLibraryEx(library, 0, windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", library, err)
	}
	return uintptr(handle), nil
}

func lookUp(handle uintptr, symbol string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(handle), symbol)
}
