package plugins

import (
	"context"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// startPulse maps the pulse, and beats in it for the rest of the process's life.
func (s *service) startPulse(ctx context.Context, id abi.SegmentID) (*shm.Pulse, error) {
	segment, err := s.segments.await(ctx, id)
	if err != nil {
		return nil, err
	}
	pulse, err := shm.PulseIn(segment)
	if err != nil {
		return nil, err
	}
	go func() {
		for ; ; time.Sleep(protocol.BeatInterval) {
			pulse.Beats.Add(1)
		}
	}()
	return pulse, nil
}
