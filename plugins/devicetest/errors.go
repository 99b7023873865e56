package devicetest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/client"
)

// checkErrors makes jobs fail. Each must report it, spoil only its own stream, and keep
// the job behind it from running.
func (s *session) checkErrors() (string, error) {
	r, err := s.subject(false)
	if err != nil {
		return "", err
	}
	good, program, err := s.ready(r(usualSize))
	if err != nil {
		return "", err
	}
	mustFail := func(bad *client.ProgramHandle, binding abi.Region, inData bool) error {
		stream, err := s.openStream(abi.Normal)
		if err != nil {
			return err
		}
		before := slices.Clone(good.output.Data)
		if err := stream.Submit(s.ctx, bad, binding); err != nil {
			return err
		}
		switch err := s.run(stream, program, s.bind(job{good}, 0)); {
		case err == nil:
			return errors.New("the device reported no error")
		case errors.Is(err, client.ErrDied):
			return err
		case !slices.Equal(good.output.Data, before):
			return errors.New("the job behind the failed one ran")
		case inData && !errors.As(err, new(abi.DataError)):
			return fmt.Errorf("the device did not blame the data: %w", err)
		case !inData && errors.As(err, new(abi.DataError)):
			return fmt.Errorf("the device blamed the data: %w", err)
		}
		return nil
	}
	short := s.bind(job{good}, 0)
	short.Size -= 8
	if err := mustFail(program, short, false); err != nil {
		return "", fmt.Errorf("a binding that is too short: %w", err)
	}
	failures := 1
	for _, e := range slices.Concat(invalid(), badOffsets(), badPages(), badLengths(), badRows()) {
		c := s.present(e, plain)
		if claimed, _ := s.claims(c); !claimed { // a death shows in the last run
			continue
		}
		bad, err := s.prepare(job{c})
		if err == nil {
			err = mustFail(bad, s.bind(job{c}, 0), true)
		}
		failures++
		if err != nil {
			return "", fmt.Errorf("%v, with a bad index, offset or divisor: %w", e, err)
		}
	}
	return fmt.Sprintf("%d bad jobs", failures), s.runAndVerify(program, good)
}
