// Package region reads and writes the shared memory that clients register.
//
// It copies through descriptors and maps nothing, so a client that shrinks or rewrites
// its memory can cause an error but no fault. Errors never repeat a key.
package region

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// Each region takes a descriptor.
const maxRegions = 1024

// Registry has the regions by name.
type Registry struct {
	mu      sync.Mutex
	regions map[string]*region
}

// Info is what a client says of a region: its name, and a range of the object Key.
type Info struct {
	Name, Key    string
	Offset, Size uint64
}

type region struct {
	Info
	file    *os.File
	holders atomic.Int64
}

func (r *region) release() {
	if r.holders.Add(-1) == 0 {
		r.file.Close()
	}
}

// check makes sure that the object is as long as the region needs.
func (r *region) check() error {
	info, err := r.file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return errors.New("its key names no shared memory")
	}
	if size := uint64(info.Size()); !within(r.Offset, r.Size, size) {
		return fmt.Errorf("%d bytes at offset %d run past the %d of its shared memory", r.Size, r.Offset, size)
	}
	return nil
}

func within(offset, size, whole uint64) bool { return offset <= whole && size <= whole-offset }

// Register opens a region.
func (g *Registry) Register(info Info) error {
	const longestName = 255
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case info.Name == "" || len(info.Name) > longestName || len(info.Key) > longestName:
		return fmt.Errorf("expected a name and a key of 1 to %d bytes", longestName)
	case g.regions[info.Name] != nil:
		return errors.New("it is already registered")
	case len(g.regions) == maxRegions:
		return fmt.Errorf("there are %d regions already", maxRegions)
	}
	file, err := open(info.Key)
	if err != nil {
		return err
	}
	r := &region{Info: info, file: file}
	r.holders.Store(1)
	if err := r.check(); err != nil {
		r.release()
		return err
	}
	if g.regions == nil {
		g.regions = map[string]*region{}
	}
	g.regions[info.Name] = r
	return nil
}

// Unregister forgets a region, or all if the name is empty. Requests that use it still finish.
func (g *Registry) Unregister(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range g.regions {
		if name == "" || name == r.Name {
			delete(g.regions, r.Name)
			r.release()
		}
	}
}

// List describes a region, or all if the name is empty.
func (g *Registry) List(name string) (list []Info) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(g.regions)) {
		if name == "" || name == key {
			list = append(list, g.regions[key].Info)
		}
	}
	return list
}

// Span is a range of a region, which it holds open.
type Span struct {
	region *region
	start  int64
	// Size is its length in bytes.
	Size int
}

// Span returns a hold on size bytes at an offset into a region.
func (g *Registry) Span(name string, offset, size uint64) (*Span, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	r := g.regions[name]
	if r == nil {
		return nil, fmt.Errorf("there is no shared memory region %.100q", name)
	}
	if !within(offset, size, r.Size) {
		return nil, fmt.Errorf("%d bytes at offset %d run past the %d of the region %q", size, offset, r.Size, name)
	}
	r.holders.Add(1)
	return &Span{r, int64(r.Offset + offset), int(size)}, nil
}

// Read fills data, which is as long as the span.
func (s *Span) Read(data []byte) error {
	if _, err := s.region.file.ReadAt(data, s.start); err != nil {
		return s.shrunk()
	}
	return nil
}

// Write puts data at the start of the span.
func (s *Span) Write(data []byte) error {
	if len(data) > s.Size {
		return fmt.Errorf("it takes %d bytes, and has %d of the region %q", len(data), s.Size, s.region.Name)
	}
	if s.region.check() != nil { // writing would grow it again
		return s.shrunk()
	}
	if _, err := s.region.file.WriteAt(data, s.start); err != nil {
		return fmt.Errorf("writing to the region %q: %w", s.region.Name, errors.Unwrap(err))
	}
	return nil
}

func (s *Span) shrunk() error {
	return fmt.Errorf("the region %q has shrunk since it was registered", s.region.Name)
}

// Release lets go of the region.
func (s *Span) Release() {
	if s != nil {
		s.region.release()
	}
}
