package cuda

import (
	"errors"
	"log/slog"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

// pinSize is how much of a segment is registered at a time. Registering makes every page real,
// and a segment may be a gigabyte that is mostly untouched.
const pinSize = 2 << 20

// pins registers the parts of shared segments that jobs use, so that the GPU copies to and from
// them directly.
//
// A registration holds on to the pages that were there when it was made. When the host gives free
// pages back to the OS, it gets new ones in their place, which the GPU would not see. So a pin
// that such a discard touches is outdated, and serves no later job.
//
// The driver is never called under the lock, since unregistering can wait for every stream's work.
type pins struct {
	api *driver.API

	mu       sync.Mutex
	segments map[abi.SegmentID]*segment
	discards uint64 // the latest count in a ring
}

type segment struct {
	memory  []byte
	pins    map[int]*pin // by offset / pinSize
	refused bool
	changes sync.WaitGroup
}

type pin struct {
	outdated bool
	users    int
	// changing is set while the driver registers or unregisters it. Others then stage its bytes.
	changing bool
}

func (p *pins) attach(id abi.SegmentID, memory []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.segments == nil {
		p.segments = map[abi.SegmentID]*segment{}
	}
	p.segments[id] = &segment{memory: memory, pins: map[int]*pin{}}
}

// detach returns once nothing of the segment is registered, so that it can be unmapped.
func (p *pins) detach(id abi.SegmentID) error {
	p.mu.Lock()
	s := p.segments[id]
	delete(p.segments, id)
	err := p.dropOf(s, (*pin).idle)
	p.mu.Unlock()
	s.changes.Wait()
	return err
}

// outdate marks the pins that share a byte with any of the regions.
func (p *pins) outdate(regions []abi.Region) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range regions {
		if s := p.segments[r.Segment]; s != nil {
			for index, held := range s.pins {
				held.outdated = held.outdated || r.Offset < (index+1)*pinSize && index*pinSize < r.Offset+r.Size
			}
		}
	}
}

// count is for a host that says only how often it has discarded, and not where.
func (p *pins) count(discards uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if discards <= p.discards {
		return
	}
	p.discards = discards
	for _, s := range p.segments {
		for _, held := range s.pins {
			held.outdated = true
		}
	}
	warn(p.dropAll((*pin).useless))
}

// acquire returns the pin around an offset, or nil if the bytes there must be staged.
func (p *pins) acquire(id abi.SegmentID, offset int) *pin {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, index := p.segments[id], offset/pinSize
	if s == nil || s.refused {
		return nil
	}
	if held := s.pins[index]; held != nil && (held.changing || held.outdated) {
		if !held.idle() || p.drop(s, index) != nil {
			return nil
		}
	}
	if s.pins[index] == nil {
		s.pins[index] = &pin{}
		err := p.change(s, index, func(memory []byte) error { return p.api.HostRegister(pointerTo(memory), len(memory), 0) })
		if err != nil {
			slog.Debug("a segment cannot be registered, so its transfers are staged", "error", err)
			delete(s.pins, index)
			s.refused = true
			return nil
		}
	}
	s.pins[index].users++
	return s.pins[index]
}

func (p *pin) idle() bool { return p.users == 0 && !p.changing }

func (p *pin) useless() bool { return p.outdated && p.idle() }

// change gives a pin's memory to a call of the driver, and lets go of the lock meanwhile.
func (p *pins) change(s *segment, index int, call func(memory []byte) error) error {
	held := s.pins[index]
	held.changing = true
	s.changes.Add(1)
	p.mu.Unlock()
	err := call(s.memory[index*pinSize : min((index+1)*pinSize, len(s.memory))])
	p.mu.Lock()
	s.changes.Done()
	held.changing = false
	return err
}

// release is for pins whose transfers have ended.
func (p *pins) release(held []*pin) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, one := range held {
		one.users--
	}
}

// dropIdle unregisters all that no job is using.
func (p *pins) dropIdle() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dropAll((*pin).idle)
}

// dropOutdated lets the OS have the pages that the host gave back.
func (p *pins) dropOutdated() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dropAll((*pin).useless)
}

func (p *pins) dropAll(chosen func(*pin) bool) (err error) {
	for _, s := range p.segments {
		err = errors.Join(err, p.dropOf(s, chosen))
	}
	return err
}

func (p *pins) dropOf(s *segment, chosen func(*pin) bool) (err error) {
	s.refused = false // the reason may have passed
	for index, held := range s.pins {
		if chosen(held) {
			err = errors.Join(err, p.drop(s, index))
		}
	}
	return err
}

func (p *pins) drop(s *segment, index int) error {
	defer delete(s.pins, index)
	return p.change(s, index, func(memory []byte) error { return p.api.HostUnregister(pointerTo(memory)) })
}
