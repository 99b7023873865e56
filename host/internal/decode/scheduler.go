// Package decode takes prompts and gives tokens, one step at a time. It has the scheduler that
// batches sequences, the pool of pages that holds their keys and values, and the sampler.
// Package pipeline calls it for the tasks that generate.
//
// A step is one ordinary run: a token of every sequence that is decoding, and slices of the
// prompts that wait. The host keeps each sequence's tokens, so whatever a device holds can be
// computed again.
package decode

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/run/state"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/storage"
)

const (
	// MaxRows is the most sequences in a step.
	MaxRows = 32
	// MaxSlice is the most tokens of prompts that a step reads. It reads fewer while others decode, since they wait for it.
	MaxSlice, sliceInCompany = 512, 64
	// patience is how often a sequence asks again for memory that another model's sequences have.
	patience = 20 * time.Millisecond
)

// Request is one sequence to generate.
type Request struct {
	Prompt   []int
	Priority abi.Priority
	// Source, for a model that has an encoder, is what that reads.
	Source *Source
	// Next is given the logits that follow the tokens so far, which it may change. It returns the
	// next token, or false to end the sequence. It runs between steps, so it must not block.
	Next func(logits []float32) (token int, more bool, err error)
}

// Source is the inputs of an encoder.
type Source struct {
	Inputs Tensors
	// Length is the number of keys that the encoder makes of them.
	Length int
}

// sequence is a request in the scheduler.
type sequence struct {
	Request
	ctx  context.Context
	done chan error

	tokens []int
	// admitted is set while the network keeps it, and computed counts the tokens that it then has.
	admitted bool
	computed int
	// kept is the network's own.
	kept any

	// These two last until its next token. deaths is nil unless it is being computed again because a
	// device died, and repacked is set once it has given its pages up for want of memory, though alone.
	deaths   *supervisor.Record
	repacked bool
}

func (q *sequence) pending() int   { return len(q.tokens) - q.computed }
func (q *sequence) decoding() bool { return q.admitted && q.pending() == 1 }

// row is a sequence's part in a step: its next count tokens.
type row struct {
	*sequence
	count int
}

// ends reports whether the row reads its sequence's last token, so that the next can be chosen.
func (r row) ends() bool { return r.count == r.pending() }

// A Network computes steps, and keeps what a sequence needs between them. Its methods are
// called one at a time.
type Network interface {
	// reserve makes room for all of a sequence's tokens. It may find that some are computed
	// already, or must be again. With no room, the error matches [state.ErrFull].
	reserve(ctx context.Context, memory *Memory, q *sequence) error
	// step returns a matrix that starts with the logits of each row that ends. If it fails,
	// it can be repeated.
	step(ctx context.Context, priority abi.Priority, rows []row) (*value.Tensor, error)
	// release frees what reserve and step have taken for a sequence.
	release(q *sequence)
	// sample returns the inputs of a step that reads so many tokens. It may be called at any time.
	sample(tokens int) Tensors
	// close frees the rest, once every sequence is released. The network can then start afresh, as
	// it must when reserve or step has returned [state.ErrLost].
	close()
}

// Scheduler batches the sequences of one model. They join and leave between any two steps.
type Scheduler struct {
	// Counts has the steps so far, their rows, and the tokens that sequences found computed.
	Counts struct{ Steps, Rows, Cached atomic.Int64 }

	network Network
	memory  *Memory
	ctx     context.Context
	cancel  context.CancelFunc
	loops   sync.WaitGroup

	mu      sync.Mutex
	arrived []*sequence
	looping bool

	// The rest belongs to the loop.

	// active is in order of priority, and then of arrival. An earlier one may take a later one's pages.
	active []*sequence
	// full stops admissions until a sequence comes or goes, but for those that can take another's pages.
	full bool
	// slice is MaxSlice, unless that has not fitted in memory.
	slice int
}

// Start compiles a network's step, so that its faults show now, and returns a scheduler. That has a
// goroutine only while it has sequences. The pages are in the host's memory, or in the step's device's own.
func Start(ctx context.Context, network Network, step *Function, memory *Memory) (*Scheduler, error) {
	sample := network.sample(2)
	defer sample.Release()
	if err := step.Compiled.Prepare(ctx, step.Arguments(sample)); err != nil {
		return nil, err
	}
	device, err := step.Compiled.Accelerator(ctx, step.Arguments(sample))
	if err != nil {
		return nil, err
	}
	return newScheduler(network, memory.on(device)), nil
}

func newScheduler(network Network, memory *Memory) *Scheduler {
	s := &Scheduler{network: network, memory: memory}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Run generates a sequence to its end. If ctx ends it returns at once, though Next may be called
// once more.
func (s *Scheduler) Run(ctx context.Context, r Request) error {
	q := &sequence{Request: r, ctx: storage.Outside(ctx), done: make(chan error, 1), tokens: slices.Clone(r.Prompt)}
	if r.Source != nil {
		q.Source = &Source{r.Source.Inputs.clone(), r.Source.Length}
	}
	s.mu.Lock()
	s.arrived = append(s.arrived, q)
	if !s.looping {
		s.looping = true
		s.loops.Go(s.loop)
	}
	s.mu.Unlock()
	select {
	case err := <-q.done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Sample returns inputs for a step on a prompt of so many tokens, to plan or compile it with.
// The caller releases them.
func (s *Scheduler) Sample(tokens int) Tensors { return s.network.sample(min(tokens, MaxSlice)) }

// Close frees the pages. No call of Run may be under way, or start later.
func (s *Scheduler) Close() {
	s.cancel()
	s.loops.Wait()
	s.network.close()
}

func (s *Scheduler) loop() {
	for s.slice = MaxSlice; s.collect(); {
		if rows := s.plan(); len(rows) > 0 {
			s.Counts.Steps.Add(1)
			s.Counts.Rows.Add(int64(len(rows)))
			s.runApart(rows, func(r row) bool { return r.deaths != nil })
		}
	}
}

// collect takes in the new sequences and drops the cancelled. It reports whether any is left.
func (s *Scheduler) collect() bool {
	for _, q := range slices.Backward(s.active) { // since finish moves those after q
		if q.ctx.Err() != nil {
			s.finish(q, context.Cause(q.ctx))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.arrived) > 0 {
		s.active, s.arrived, s.full = append(s.active, s.arrived...), nil, false
		slices.SortStableFunc(s.active, func(a, b *sequence) int { return cmp.Compare(b.Priority, a.Priority) })
	}
	s.looping = len(s.active) > 0
	return s.looping
}

// plan chooses the rows of the next step, and makes room for them.
func (s *Scheduler) plan() (rows []row) {
	room := s.slice
	if slices.ContainsFunc(s.active, (*sequence).decoding) {
		room = min(room, sliceInCompany)
	}
	for i := 0; i < len(s.active) && len(rows) < MaxRows; i++ {
		q := s.active[i]
		if !q.decoding() && room <= 0 || !q.admitted && s.full && !s.outranksOne(q) {
			continue
		}
		entering := !q.admitted
		if err := s.makeRoom(i); errors.Is(err, state.ErrFull) && s.mayWait(q) {
			continue
		} else if errors.Is(err, state.ErrLost) {
			s.startAfresh()
			return nil
		} else if err != nil {
			s.finish(q, err)
			i--
			continue
		}
		r := row{q, min(q.pending(), max(room, 1))}
		rows = append(rows, r)
		if r.count > 1 {
			room -= r.count
		}
		if entering {
			s.Counts.Cached.Add(int64(q.computed))
		}
		if entering && q.Source != nil {
			room -= q.Source.Length
		}
	}
	return rows
}

// makeRoom reserves for the sequence at an index, at the cost of later ones if it must. To enter,
// it takes only from those of a lower priority.
func (s *Scheduler) makeRoom(i int) error {
	s.memory.reserving.RLock()
	defer s.memory.reserving.RUnlock()
	for q := s.active[i]; ; {
		err := s.network.reserve(q.deaths.In(q.ctx), s.memory, q)
		if err == nil {
			q.admitted = true
			return nil
		}
		last := s.lastAdmitted()
		if !errors.Is(err, state.ErrFull) || last <= i || !q.admitted && s.active[last].Priority == q.Priority {
			if !q.admitted {
				s.setAside(q)
			}
			return err
		}
		s.setAside(s.active[last])
	}
}

// mayWait reports whether pages will come free for a sequence that found none.
func (s *Scheduler) mayWait(q *sequence) bool {
	if slices.ContainsFunc(s.active, func(other *sequence) bool { return other != q && other.admitted }) {
		s.full = true
		return true
	}
	s.setAside(q) // or two models could each wait for the other's pages
	if s.memory.inUse.Load() == 0 && s.neverFits(q) {
		return false
	}
	s.pause()
	return true
}

// neverFits tries a sequence while no other has a page or can take one. That none has one now
// proves nothing, as another model may have just freed them.
func (s *Scheduler) neverFits(q *sequence) bool {
	s.memory.reserving.Lock()
	defer s.memory.reserving.Unlock()
	defer s.setAside(q)
	return s.memory.inUse.Load() == 0 && errors.Is(s.network.reserve(q.ctx, s.memory, q), state.ErrFull)
}

// pause waits for another model's sequences, and then starts afresh.
func (s *Scheduler) pause() {
	time.Sleep(patience)
	s.full, s.slice = false, MaxSlice
}

// outranksOne reports whether a sequence has a higher priority than one that is admitted.
func (s *Scheduler) outranksOne(q *sequence) bool {
	last := s.lastAdmitted()
	return last >= 0 && q.Priority > s.active[last].Priority
}

func (s *Scheduler) lastAdmitted() int {
	for i, q := range slices.Backward(s.active) {
		if q.admitted {
			return i
		}
	}
	return -1
}

// setAside frees a sequence's pages. It will be computed again from its tokens.
func (s *Scheduler) setAside(q *sequence) {
	s.network.release(q)
	q.admitted, q.computed, q.kept, s.full = false, 0, nil, true
}

func (s *Scheduler) finish(q *sequence, err error) {
	s.setAside(q)
	if q.Source != nil {
		q.Source.Inputs.Release()
	}
	s.active, s.full = slices.DeleteFunc(s.active, func(other *sequence) bool { return other == q }), false
	q.done <- err
}

func must[T any](v T, err error) T {
	ir.Check(err)
	return v
}
