package tensor_test

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// holdings is what a process has. File mappings have no names, so once no process has
// a handle or a view, nothing of them is left.
type holdings struct{ mappings, views, pipes, goroutines int }

func holdingsNow() holdings {
	h := holdings{goroutines: runtime.NumGoroutine()}
	for handle := windows.Handle(4); handle < 4096; handle += 4 { // the lowest free value is always used
		if view, err := windows.MapViewOfFile(handle, windows.FILE_MAP_READ, 0, 0, 0); err == nil {
			h.mappings++
			must(0, windows.UnmapViewOfFile(view))
		} else if kind, _ := windows.GetFileType(handle); kind == windows.FILE_TYPE_PIPE {
			h.pipes++
		}
	}
	const mapped = 0x40000 // MEM_MAPPED
	var region windows.MemoryBasicInformation
	for at := uintptr(0); windows.VirtualQuery(at, &region, unsafe.Sizeof(region)) == nil; at += region.RegionSize {
		if region.Type == mapped && region.AllocationBase == at {
			h.views++
		}
	}
	return h
}

func (h holdings) within(limit holdings) bool {
	return h.mappings <= limit.mappings && h.views <= limit.views && h.pipes <= limit.pipes && h.goroutines <= limit.goroutines
}
