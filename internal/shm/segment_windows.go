package shm

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	secReserve = 0x4000000
	// commitStep spares most blocks a system call.
	commitStep = 1 << 20
)

// commitment is how much of a file mapping is known to be usable.
type commitment struct{ committed atomic.Int64 }

// create makes a file mapping that the paging file backs.
func (m *memory) create(size int, reserved bool) error {
	// With an empty access list, a copy of a handle cannot have more rights than it.
	closed, err := windows.SecurityDescriptorFromString("D:P")
	if err != nil {
		return err
	}
	attributes := &windows.SecurityAttributes{SecurityDescriptor: closed}
	attributes.Length = uint32(unsafe.Sizeof(*attributes))
	protection := uint32(windows.PAGE_READWRITE)
	if reserved {
		protection |= secReserve
	}
	mapping, err := windows.CreateFileMapping(windows.InvalidHandle, attributes, protection, uint32(uint64(size)>>32), uint32(size), nil)
	if err != nil {
		return err
	}
	m.file = fileOf(mapping)
	var readOnly windows.Handle
	self := windows.CurrentProcess()
	if err := windows.DuplicateHandle(self, mapping, self, &readOnly, windows.FILE_MAP_READ, false, 0); err != nil {
		return err
	}
	m.readOnly = fileOf(readOnly)
	return nil
}

func fileOf(h windows.Handle) *os.File      { return os.NewFile(uintptr(h), "shared memory") }
func handleOf(file *os.File) windows.Handle { return windows.Handle(file.Fd()) }

func addressOf(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

func (s *Segment) mapFile() error {
	view, err := windows.MapViewOfFile(s.Handle(), windows.FILE_MAP_READ|windows.FILE_MAP_WRITE, 0, 0, 0)
	if s.sealed = errors.Is(err, windows.ERROR_ACCESS_DENIED); s.sealed {
		view, err = windows.MapViewOfFile(s.Handle(), windows.FILE_MAP_READ, 0, 0, 0)
	}
	if err != nil {
		return err
	}
	size, whole := measure(view)
	s.data = unsafe.Slice((*byte)(unsafe.Add(nil, view)), size)
	if whole {
		s.committed.Store(int64(size))
	} else if s.sealed {
		return errors.New("the segment is read-only, and has pages that cannot be read")
	}
	return nil
}

// measure returns the size of a view, and whether all of it is committed.
func measure(view uintptr) (size uintptr, whole bool) {
	var region windows.MemoryBasicInformation
	for whole = true; windows.VirtualQuery(view+size, &region, unsafe.Sizeof(region)) == nil && region.AllocationBase == view; {
		size, whole = size+region.RegionSize, whole && region.State == windows.MEM_COMMIT
	}
	return size, whole
}

// Commit makes the first size bytes of a reserved segment usable. They count against
// the system's limit until the segment is freed.
func (s *Segment) Commit(size int) error {
	start := int(s.committed.Load())
	if size <= start {
		return nil
	}
	end := min((size+commitStep-1)&^(commitStep-1), len(s.data))
	if _, err := windows.VirtualAlloc(addressOf(s.data[start:]), uintptr(end-start), windows.MEM_COMMIT, windows.PAGE_READWRITE); err != nil {
		return fmt.Errorf("committing %d bytes of shared memory: %w", end-start, err)
	}
	s.committed.Store(int64(end)) // a race can lower it, which only repeats a call
	return nil
}

func unmap(data []byte) { _ = windows.UnmapViewOfFile(addressOf(data)) } // fails only if data is no view

// discard cannot undo a commit, but lets the pages be dropped without being paged out.
// It reports no failure: the pages then go to the paging file, which backs them already.
func (s *Segment) discard(offset, size int) error {
	start := addressOf(s.data[offset:])
	_, _ = windows.VirtualAlloc(start, uintptr(size), windows.MEM_RESET, windows.PAGE_READWRITE)
	_ = windows.VirtualUnlock(start, uintptr(size)) // which takes unlocked pages out of the working set
	return nil
}

func (*Segment) mapOver([]byte) error { return errors.ErrUnsupported }

// Handle is what another process gives to [Fetch].
func (s *Segment) Handle() windows.Handle { return handleOf(s.file) }

// Fetch maps a segment that another process holds.
func Fetch(holder, segment windows.Handle) (*Segment, error) {
	own, err := duplicate(holder, segment, windows.CurrentProcess())
	if err != nil {
		return nil, err
	}
	return Adopt(Parcel{fileOf(own)})
}

func duplicate(from, h, to windows.Handle) (copied windows.Handle, err error) {
	err = windows.DuplicateHandle(from, h, to, &copied, 0, false, windows.DUPLICATE_SAME_ACCESS)
	return copied, os.NewSyscallError("DuplicateHandle", err)
}
