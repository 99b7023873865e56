// Package packs keeps the device's own forms of constants, shared among programs. Those of a
// large weight go in a segment of the host's, and the rest in this process's memory.
package packs

import (
	"errors"
	"fmt"
	"hash/crc32"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/pages"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// Pack is a constant, rearranged for a kernel.
type Pack struct {
	// Finite is nil until a kernel has looked for NaN and infinity in Data.
	Finite atomic.Pointer[bool]
	// Data is set once the lease is made.
	Data []float32

	key   string
	users int
	slab  *slab
}

// slab is the memory of all the private packs that one program brought in. Most are too
// small to get a huge page by themselves.
type slab struct {
	pages.Block
	packs int
}

// Store is the packs of a device.
type Store struct {
	// format keeps this process from reading the packs of another build or tier, as after
	// a plugin's file is replaced.
	format string

	mutex sync.Mutex
	packs map[string]*Pack
	logs  map[*shm.Segment]*packLog
}

// SetTier names the instructions that the packs are for.
func (s *Store) SetTier(name string) {
	build, _ := debug.ReadBuildInfo()
	s.format = fmt.Sprint(name, crc32.ChecksumIEEE(fmt.Append(nil, build)))
}

// Lease is one program's hold on its packs.
type Lease struct {
	// Bytes is the size of the private packs that were new to the store.
	Bytes int
	// Needs lists the buffers with a log whose own bytes the program needs.
	Needs []int

	store   *Store
	buffers []abi.Buffer
	logs    map[int]*packLog // by buffer
	held    []*Pack
	orders  []order
	// logged are the orders for logs, and planned the bytes that they will add to each.
	logged  []order
	planned map[*packLog]int
	err     error
}

type order struct {
	pack   *Pack
	log    *packLog
	offset int
	floats int
	fill   func(data []float32) error
}

// Lease calls request, which asks for packs of the buffers, and then makes those that are new.
// segments says where those of some buffers go. Such a buffer may have no Data, and if that is
// needed nothing is made, and the lease is not [Lease.Complete].
func (s *Store) Lease(buffers []abi.Buffer, segments map[int]*shm.Segment, request func(*Lease)) (*Lease, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	l, made := &Lease{store: s, buffers: buffers, logs: map[int]*packLog{}, planned: map[*packLog]int{}}, false
	defer func() {
		l.orders, l.logged = nil, nil
		if !made {
			l.drop()
		}
	}()
	if s.packs == nil {
		s.packs, s.logs = map[string]*Pack{}, map[*shm.Segment]*packLog{}
	}
	for buffer, segment := range segments {
		if s.logs[segment] == nil {
			log, err := openLog(segment)
			if err != nil {
				return nil, err
			}
			s.logs[segment] = log
			segment.Watch(s, func() { s.forget(segment) })
		}
		l.logs[buffer] = s.logs[segment]
	}
	request(l)
	if l.err != nil || !l.Complete() {
		return l, l.err
	}
	if err := l.fill(); err != nil {
		return nil, err
	}
	made = true
	return l, nil
}

func (s *Store) forget(segment *shm.Segment) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.logs, segment)
}

// Complete reports whether the program has all the bytes that it needs.
func (l *Lease) Complete() bool { return !slices.ContainsFunc(l.Needs, l.isAbsent) }

func (l *Lease) isAbsent(buffer int) bool {
	return l.logs[buffer] != nil && l.buffers[buffer].Region.Data == nil
}

func (l *Lease) fill() error {
	for log, size := range l.planned {
		if err := log.grow(size); err != nil {
			return err
		}
	}
	for _, o := range l.logged {
		if err := o.log.add(o.pack.key, o.floats, o.fill); err != nil {
			return err
		}
		o.pack.Data = o.log.index[o.pack.key]
	}
	block, err := pages.Allocate(l.Bytes)
	if err != nil {
		return err
	}
	memory := &slab{block, len(l.orders)}
	for _, o := range l.orders {
		o.pack.slab, o.pack.Data = memory, abi.Elements[float32](block.Data[o.offset:])[:o.floats]
	}
	for _, o := range l.orders {
		if err := o.fill(o.pack.Data); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lease) key(form string, operand abi.Operand) string {
	region := l.buffers[operand.Buffer].Region
	return fmt.Sprintln(l.store.format, form, region.Segment, region.Offset, region.Size, *operand.Fixed)
}

// Keep says that the program reads a buffer's own bytes when it runs.
func (l *Lease) Keep(buffer int) {
	if l.logs[buffer] != nil && !slices.Contains(l.Needs, buffer) {
		l.Needs = append(l.Needs, buffer)
	}
}

// IsLogged reports whether the host already holds a form of a constant.
func (l *Lease) IsLogged(form string, operand abi.Operand) bool {
	log := l.logs[operand.Buffer]
	return log != nil && log.index[l.key(form, operand)] != nil
}

// Need asks for a form of a constant. If the store lacks it, fill will be called
// with that many zeros.
func (l *Lease) Need(form string, operand abi.Operand, floats int, fill func([]float32) error) *Pack {
	key := l.key(form, operand)
	if log := l.logs[operand.Buffer]; log != nil {
		pack := &Pack{Data: log.index[key], key: key}
		if pack.Data != nil {
			return pack
		}
		if i := slices.IndexFunc(l.logged, func(o order) bool { return o.pack.key == key }); i >= 0 {
			return l.logged[i].pack
		}
		if l.canAdd(operand.Buffer, key, floats) {
			l.logged = append(l.logged, order{pack: pack, log: log, floats: floats, fill: fill})
			return pack
		}
	}
	pack := l.store.packs[key]
	if pack == nil {
		pack = &Pack{key: key}
		l.store.packs[key] = pack
		l.orders = append(l.orders, order{pack: pack, offset: l.Bytes, floats: floats, fill: fill})
		l.Bytes += aligned(abi.Float32.Size(floats))
	}
	pack.users++
	l.held = append(l.held, pack)
	return pack
}

// canAdd plans a record in a buffer's log. If there is no room, or nothing to make it from,
// the program needs the buffer's own bytes.
func (l *Lease) canAdd(buffer int, key string, floats int) bool {
	log, size := l.logs[buffer], recordSize(key, floats)
	if l.isAbsent(buffer) || !log.hasRoom(l.planned[log]+size) {
		l.Keep(buffer)
		return false
	}
	l.planned[log] += size
	return true
}

// Fact answers a question about a constant's values, and remembers the answer for when
// they are gone. The answer is arbitrary if the lease turns out not to be complete.
func (l *Lease) Fact(question string, operand abi.Operand, find func() bool) bool {
	log, key := l.logs[operand.Buffer], l.key(question, operand)
	switch {
	case log != nil && log.index[key] != nil:
		return log.index[key][0] != 0
	case log == nil || !l.canAdd(operand.Buffer, key, 1):
		return !l.isAbsent(operand.Buffer) && find()
	}
	answer := find()
	l.planned[log] -= recordSize(key, 1)
	l.err = errors.Join(l.err, log.add(key, 1, func(data []float32) error {
		if answer {
			data[0] = 1
		}
		return nil
	}))
	return answer
}

// Release frees the private packs that no other lease holds.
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
