package decode

import (
	"cmp"
	"errors"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/run/state"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// This file runs the steps that the scheduler has planned, and deals with those that fail.

// runApart gives each suspect a step of its own, after one for the other rows.
func (s *Scheduler) runApart(rows []row, suspect func(row) bool) {
	var together, apart []row
	for _, r := range rows {
		if suspect(r) {
			apart = append(apart, r)
		} else {
			together = append(together, r)
		}
	}
	if together != nil {
		s.run(together)
	}
	for _, r := range apart {
		if r.admitted {
			s.run([]row{r})
		}
	}
}

// run computes a step, and has each sequence that is up to date choose its next token.
func (s *Scheduler) run(rows []row) {
	var logits *value.Tensor
	err := ir.Try(func() { logits = must(s.network.step(rows[0].deaths.In(s.ctx), rows[0].Priority, rows)) })
	if err != nil {
		s.retry(rows, err)
		return
	}
	defer logits.Release()
	rest, vocabulary := abi.Elements[float32](logits.Bytes()), logits.Dims[1]
	for _, r := range rows {
		if r.computed += r.count; r.pending() > 0 {
			continue
		}
		if r.ctx.Err() == nil {
			s.advance(r.sequence, rest[:vocabulary])
		}
		rest = rest[vocabulary:]
	}
}

func (s *Scheduler) advance(q *sequence, logits []float32) {
	var more bool
	q.deaths, q.repacked = nil, false
	err := ir.Try(func() {
		token, goesOn, err := q.Next(logits)
		ir.Check(err)
		q.tokens, more = append(q.tokens, token), goesOn
	})
	if !more {
		s.finish(q, err)
	}
}

// retry deals with a step that failed. A sequence fails only if it does so alone.
func (s *Scheduler) retry(rows []row, err error) {
	_, short := errors.AsType[*storage.LimitError](err)
	switch q, last := rows[0].sequence, s.lastAdmitted(); {
	case errors.Is(err, state.ErrLost):
		s.startAfresh()
	case short && s.active[last] != q:
		s.setAside(s.active[last])
	case short && rows[0].count > 1:
		s.slice = rows[0].count / 2
	case len(rows) > 1:
		s.runApart(rows, func(row) bool { return true })
	case short:
		s.startOver(q, err)
	default:
		s.finish(q, err)
	}
}

// startOver deals with the last admitted sequence, when there is no memory even for one token.
func (s *Scheduler) startOver(q *sequence, err error) {
	switch s.setAside(q); {
	case s.memory.lacking(err).inUse.Load() > 0: // Another model's pages are in the way.
	case !q.repacked: // They may have been until just now, or its own may have had gaps between them.
		q.repacked = true
		s.memory.trim()
	default:
		s.finish(q, err)
		return
	}
	s.pause()
}

// startAfresh forgets all the pages, shared ones included, because they were lost with a device's
// process. Any sequence may have been the cause, so each is computed again in steps of its own.
func (s *Scheduler) startAfresh() {
	for _, q := range s.active {
		s.setAside(q)
		q.deaths = cmp.Or(q.deaths, supervisor.Resumed())
	}
	s.network.close()
	s.full = false
}
