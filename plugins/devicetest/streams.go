package devicetest

import (
	"cmp"
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// checkOrder queues more jobs than a ring holds, each reading what the one before writes.
func (s *session) checkOrder() (string, error) {
	r, err := s.subject(true)
	if err != nil {
		return "", err
	}
	first, program, err := s.ready(r(usualSize))
	if err != nil {
		return "", err
	}
	chain := s.chain(first, shm.RingSlots+4)
	for _, c := range chain {
		if err := s.stream.Submit(s.ctx, program, s.bind(job{c}, 0)); err != nil {
			return "", err
		}
	}
	if err := s.stream.Wait(s.ctx); err != nil {
		return "", err
	}
	for i, c := range chain {
		again := c.between(c.inputs[0], s.blank(c.output))
		if err := s.runAndVerify(program, again); err != nil {
			return "", err
		}
		if err := c.compare(c.output.Data, again.output.Data); err != nil {
			return "", fmt.Errorf("job %d did not see what the one before it wrote: %w", i+1, err)
		}
	}
	return fmt.Sprintf("%d queued jobs", len(chain)), nil
}

// chain returns calls like the first, of which each takes the output of the one before.
func (s *session) chain(first *call, length int) job {
	chain := job{first}
	for len(chain) < length {
		last := chain[len(chain)-1].output
		chain = append(chain, first.between(last, s.blank(last)))
	}
	return chain
}

// checkConcurrency runs one program on a stream of each priority, all at once.
func (s *session) checkConcurrency() (string, error) {
	r, err := s.subject(false)
	if err != nil {
		return "", err
	}
	_, program, err := s.ready(r(usualSize))
	if err != nil {
		return "", err
	}
	var streams []*client.Stream
	var verifiers []func() error
	var bindings []abi.Region
	for _, priority := range []abi.Priority{abi.Low, abi.Normal, abi.Normal, abi.High} {
		stream, err := s.openStream(priority)
		if err != nil {
			return "", err
		}
		streams = append(streams, stream)
	}
	for i := range len(streams) * shm.RingSlots {
		c := s.present(r(20+i), plain)
		verify, err := c.expect()
		if err != nil {
			return "", err
		}
		verifiers, bindings = append(verifiers, verify), append(bindings, s.bind(job{c}, 0))
	}
	var errs []error
	for i, binding := range bindings {
		errs = append(errs, streams[i%len(streams)].Submit(s.ctx, program, binding))
	}
	for _, stream := range streams {
		errs = append(errs, stream.Wait(s.ctx))
	}
	for _, verify := range verifiers {
		errs = append(errs, verify())
	}
	return fmt.Sprintf("%d streams", len(streams)), cmp.Or(errs...)
}
