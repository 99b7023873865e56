package plugins

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// packKeeper is a Device that keeps its packed weights in the host's memory, as the CPU device does.
type packKeeper interface {
	// PrepareWithPacks is Prepare for a program in which some constants, by their buffers'
	// indices, have a segment for their packs. Those may have no Data. It returns the ones
	// whose own bytes it needs, and no program if it lacks any of them.
	PrepareWithPacks(program *abi.Program, packs map[int]*shm.Segment) (p Program, needs []int, err error)
}

// prepare returns nil if the program needs a constant that is absent.
func (s *service) prepare(message *devicepb.Program) (p *prepared, needs []int, err error) {
	packs, absent := map[int]*shm.Segment{}, map[abi.SegmentID]bool{}
	for i, b := range message.Buffers {
		if b.Packs != 0 {
			var ok bool
			if packs[i], ok = s.segments.get(abi.SegmentID(b.Packs)); !ok || packs[i].Sealed() {
				return nil, nil, fmt.Errorf("constant %d: segment %d is not attached for writing", i, b.Packs)
			}
			absent[abi.SegmentID(b.Segment)] = b.Absent
		}
	}
	p = &prepared{locate: func(r abi.Region) ([]byte, error) {
		if absent[r.Segment] {
			return nil, nil
		}
		return s.locate(r)
	}}
	if p.source, err = protocol.DecodeProgram(message, p.locate); err != nil {
		return nil, nil, err
	}
	if keeper, ok := s.device.(packKeeper); ok {
		p.Program, needs, err = keeper.PrepareWithPacks(p.source, packs)
	} else {
		p.Program, err = s.device.Prepare(p.source)
	}
	if err != nil || slices.ContainsFunc(needs, func(i int) bool { return message.Buffers[i].Absent }) {
		return nil, needs, err
	}
	return p, needs, nil
}
