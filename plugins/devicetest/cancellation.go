package devicetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/abi"
)

const (
	// cancelLimit is how long a cancelled job may run on to its end.
	cancelLimit = time.Second
	// startDelay is the wait for a job to start, on a device that writes outputs only at the end.
	startDelay = 2 * time.Second
	mostNodes  = 1 << 14
)

// checkCancellation cancels ever longer jobs, until one stops short of its last node.
func (s *session) checkCancellation() (string, error) {
	r, err := s.subject(false)
	if err != nil {
		return "", err
	}
	for nodes := 16; nodes <= mostNodes; nodes *= 4 {
		stopped, err := s.cancelMidway(r(256), nodes)
		s.tidy()
		if err != nil || stopped {
			return fmt.Sprintf("a job of %d nodes stopped early", nodes), err
		}
	}
	return fmt.Sprintf("even a job of %d nodes ended within %v", mostNodes, cancelLimit), nil
}

func (s *session) cancelMidway(e example, nodes int) (stopped bool, err error) {
	first := s.present(e, plain)
	last := first.between(first.inputs[0], s.blank(first.output))
	j := append(slices.Repeat(job{first}, nodes-1), last)
	program, err := s.prepare(j)
	if err != nil {
		return false, err
	}
	stream, err := s.openStream(abi.Normal)
	if err != nil {
		return false, err
	}
	unwritten := slices.Clone(last.output.Data)
	if err := stream.Submit(s.ctx, program, s.bind(j, 0)); err != nil {
		return false, err
	}
	for start := time.Now(); slices.Equal(first.output.Data, unwritten) && time.Since(start) < startDelay; {
		time.Sleep(time.Millisecond)
	}
	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	cancelled := time.Now()
	if err := stream.Wait(ctx); err != nil && !errors.Is(err, context.Canceled) {
		return false, err
	}
	stream.Drain()
	took, outputs := time.Since(cancelled), slices.Concat(first.output.Data, last.output.Data)
	time.Sleep(20 * time.Millisecond)
	switch stopped = slices.Equal(last.output.Data, unwritten); {
	case s.device.Err() != nil:
		return false, s.device.Err()
	case !slices.Equal(outputs, slices.Concat(first.output.Data, last.output.Data)):
		return false, errors.New("the device wrote to a cancelled job's buffers after completing it")
	case !stopped && took > cancelLimit:
		return false, fmt.Errorf("a job of %d nodes ran to its end, %v after it was cancelled", nodes, took.Round(time.Millisecond))
	}
	return stopped, nil
}
