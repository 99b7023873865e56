package cuda

import (
	"errors"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

// state is a range of addresses whose start has memory. So a decoder's pages take only what they
// need, and grow without moving, which keeps the graphs that use them valid.
type state struct {
	memory     *memory
	properties driver.Properties
	granule    int

	address          driver.Address
	capacity, mapped int
	// pieces has the size of each mapping, in order. The driver unmaps only whole ones.
	pieces []int
}

func reserveState(m *memory, gpu driver.Device, capacity int) (*state, error) {
	s := &state{memory: m, properties: driver.Properties{Kind: driver.AllocationPinned, Location: driver.Location{Kind: driver.LocationDevice, ID: gpu}}}
	if err := m.api.Granularity(&s.granule, &s.properties, driver.GranularityMinimum); err != nil {
		return nil, err
	}
	s.capacity = s.whole(capacity)
	return s, m.api.AddressReserve(&s.address, s.capacity, 0, 0, 0)
}

func (s *state) whole(size int) int { return (size + s.granule - 1) / s.granule * s.granule }

func (s *state) resize(size int) (refusal string, err error) {
	if size <= s.mapped {
		return "", s.shrink(size)
	}
	piece := s.whole(size - s.mapped)
	if refusal := s.memory.refusal(piece); refusal != "" {
		return refusal, nil
	}
	err = s.memory.take(forPages, piece, "more pages", func() error { return s.mapPiece(s.address.Plus(s.mapped), piece) })
	if err == nil {
		s.mapped, s.pieces = s.mapped+piece, append(s.pieces, piece)
	}
	return "", err
}

func (s *state) mapPiece(at driver.Address, size int) error {
	api := s.memory.api
	var physical driver.Physical
	if err := api.PhysicalCreate(&physical, size, &s.properties, 0); err != nil {
		return err
	}
	defer func() { warn(api.PhysicalRelease(physical)) }() // the mapping keeps it
	if err := api.Map(at, size, 0, physical, 0); err != nil {
		return err
	}
	err := api.SetAccess(at, size, &driver.Access{Location: s.properties.Location, Flags: driver.AccessReadWrite}, 1)
	if err != nil {
		warn(api.Unmap(at, size))
	}
	return err
}

// shrink unmaps the pieces that start at size or later.
func (s *state) shrink(size int) error {
	for last := len(s.pieces) - 1; last >= 0 && s.mapped-s.pieces[last] >= size; last-- {
		piece := s.pieces[last]
		if err := s.memory.api.Unmap(s.address.Plus(s.mapped-piece), piece); err != nil {
			return err
		}
		s.memory.give(forPages, piece)
		s.mapped, s.pieces = s.mapped-piece, s.pieces[:last]
	}
	return nil
}

func (s *state) close() error {
	return errors.Join(s.shrink(0), s.memory.api.AddressFree(s.address, s.capacity))
}
