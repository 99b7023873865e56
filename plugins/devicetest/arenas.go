package devicetest

import (
	"cmp"
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/client"
)

// checkArenas leaves a value in the arena of each of two streams, and then reads it back
// in another job. It does so again with a larger arena, and after a trim.
func (s *session) checkArenas() (string, error) {
	r, err := s.subject(true)
	if err != nil {
		return "", err
	}
	for round, size := range []int{1 << 20, 4 << 20, 1 << 20} {
		if err := s.keepInArenas(r(usualSize), size); err != nil {
			return "", fmt.Errorf("with an arena of %d bytes: %w", size, err)
		}
		s.tidy()
		if round == 1 {
			if err := s.stream.Trim(s.ctx); err != nil {
				return "", err
			}
		}
	}
	return "kept between jobs, grown and trimmed", nil
}

// arenaTrip is three calls in two jobs, with the values between them in the arena.
type arenaTrip struct {
	jobs     [2]job
	programs [2]*client.ProgramHandle
	want     []byte
}

func (s *session) newArenaTrip(e example, arenaSize int) (*arenaTrip, error) {
	c := s.present(e, plain)
	// The device's own answer, by way of shared memory, is what the arena must give too.
	direct := s.chain(c, 3)
	program, err := s.prepare(direct)
	if err != nil {
		return nil, err
	}
	if err := s.run(s.stream, program, s.bind(direct, 0)); err != nil {
		return nil, err
	}
	inArena := func(offset int) *tensor {
		return &tensor{View: abi.View{DType: c.output.DType, Layout: c.output.Layout}, region: abi.Region{Offset: offset, Size: len(c.output.Data)}}
	}
	low, high := inArena(0), inArena(arenaSize/4*3)
	t := &arenaTrip{want: direct[2].output.Data, jobs: [2]job{
		{c.between(c.inputs[0], low), c.between(low, high)},
		{c.between(high, s.blank(c.output))},
	}}
	for i, j := range t.jobs {
		if t.programs[i], err = s.prepare(j); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (s *session) keepInArenas(e example, size int) error {
	one, errOne := s.newArenaTrip(e, size)
	two, errTwo := s.newArenaTrip(e, size)
	other, err := s.openStream(abi.Normal)
	if err = cmp.Or(errOne, errTwo, err); err != nil {
		return err
	}
	trips, streams := []*arenaTrip{one, two}, []*client.Stream{s.stream, other}
	for step := range 2 {
		for i, t := range trips {
			if err := s.run(streams[i], t.programs[step], s.bind(t.jobs[step], size)); err != nil {
				return err
			}
		}
	}
	for _, t := range trips {
		last := t.jobs[1][0]
		if err := last.compare(last.output.Data, t.want); err != nil {
			return fmt.Errorf("a value did not last in its stream's arena: %w", err)
		}
	}
	return nil
}
