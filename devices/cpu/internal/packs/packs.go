// Package packs keeps the device's own forms of constants, shared among programs.
package packs

import (
	"fmt"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/pages"
)

// Pack is a constant, rearranged for a kernel.
type Pack struct {
	// Data is set before the pack is filled.
	Data []float32

	key   string
	users int
	slab  *slab
}

// slab is the memory of all the packs that one program brought in. Most are too
// small to get a huge page by themselves.
type slab struct {
	pages.Block
	packs int
}

// Store is the packs of a device. The zero Store is empty.
type Store struct {
	mutex sync.Mutex
	packs map[string]*Pack
}

// Lease is one program's hold on its packs.
type Lease struct {
	// Bytes is the size of the packs that were new to the store.
	Bytes int

	store  *Store
	held   []*Pack
	orders []order
}

type order struct {
	pack   *Pack
	offset int
	floats int
	fill   func(data []float32) error
}

// Lease calls request, which asks for packs, and then makes those that are new.
func (s *Store) Lease(request func(*Lease)) (*Lease, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.packs == nil {
		s.packs = map[string]*Pack{}
	}
	l, made := &Lease{store: s}, false
	defer func() {
		l.orders = nil
		if !made {
			l.drop()
		}
	}()
	request(l)
	block, err := pages.Allocate(l.Bytes)
	if err != nil {
		return nil, err
	}
	memory := &slab{block, len(l.orders)}
	for _, o := range l.orders {
		o.pack.slab, o.pack.Data = memory, abi.Elements[float32](block.Data[o.offset:])[:o.floats]
	}
	for _, o := range l.orders {
		if err := o.fill(o.pack.Data); err != nil {
			return nil, err
		}
	}
	made = true
	return l, nil
}

// Need asks for a form of a constant. If the store lacks it, fill will be called
// with that many zeros.
func (l *Lease) Need(form string, region abi.Region, layout abi.Layout, floats int, fill func([]float32) error) *Pack {
	key := fmt.Sprintln(form, region.Segment, region.Offset, region.Size, layout)
	pack := l.store.packs[key]
	if pack == nil {
		pack = &Pack{key: key}
		l.store.packs[key] = pack
		l.orders = append(l.orders, order{pack, l.Bytes, floats, fill})
		l.Bytes += (abi.Float32.Size(floats) + abi.Alignment - 1) &^ (abi.Alignment - 1)
	}
	pack.users++
	l.held = append(l.held, pack)
	return pack
}

// Release frees the packs that no other lease holds.
func (l *Lease) Release() {
	l.store.mutex.Lock()
	defer l.store.mutex.Unlock()
	l.drop()
}

func (l *Lease) drop() {
	for _, pack := range l.held {
		pack.users--
		if pack.users > 0 {
			continue
		}
		delete(l.store.packs, pack.key)
		if memory := pack.slab; memory != nil {
			memory.packs--
			if memory.packs == 0 {
				memory.Free()
			}
		}
	}
	l.held = nil
}
