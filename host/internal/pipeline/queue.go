package pipeline

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// The most that one batch holds. More tokens than this push a layer's activations out of the cache.
const (
	batchTokens   = 288
	batchPictures = 4
)

// Queue runs a network in batches. It cuts a long run into several, and joins the rows of runs
// that wait at the same time.
//
// It has no goroutine. Callers take turns, and each runs one batch in its turn: its own next
// rows, and those of others as far as there is room. So a lone caller never waits for company,
// and a short run never waits for all of a long one.
type Queue struct {
	// Tokens and Rows bound a batch, if they are not 0. A longer row is a batch of its own.
	Tokens, Rows int

	// lanes has a *lane for each abi.Priority, so that an urgent run shares no turn with others.
	lanes sync.Map
	// filled sums what the batches have taken of their room.
	batches, filled atomic.Int64
}

// room is the bound of a batch, in tokens if it has one, and otherwise in rows.
func (q *Queue) room() int { return cmp.Or(q.Tokens, q.Rows, 1) }

type lane struct {
	turn chan struct{}
	// mu guards waiting, and the tensors of the requests in it.
	mu      sync.Mutex
	waiting []*request
}

// Operator returns the operator that runs body through the queue. The first axis of each of the
// body's ports has one of architecture's names, and its outputs' other sizes are fixed.
func (q *Queue) Operator(body *lower.Body) *lower.Operator {
	return &lower.Operator{Lower: func(c *lower.Context) []value.Value {
		if !c.Given(0) { // The run uses the model's other network.
			return make([]value.Value, len(body.Outputs))
		}
		f, _ := c.Function(body) // It captures nothing: weights are constants.
		return c.Host(func(rt lower.Runtime, args []value.Value) []value.Value {
			r := newRequest(rt, body, args)
			q.serve(rt, f, r)
			return r.results()
		}, inputsOf(c)...)
	}}
}

// serve returns once all of r's rows are done.
func (q *Queue) serve(rt lower.Runtime, f *lower.Function, r *request) {
	if r.rows == 0 {
		return
	}
	stored, _ := q.lanes.LoadOrStore(rt.Priority(), &lane{turn: make(chan struct{}, 1)})
	l := stored.(*lane)
	l.locked(func() { l.waiting = append(l.waiting, r) })
	defer l.locked(func() { l.leave(r) })
	for {
		select {
		case <-r.done:
			return
		case <-rt.Context().Done():
			rt.Poll()
		case l.turn <- struct{}{}:
			q.takeTurn(rt, f, l, r)
		}
	}
}

func (q *Queue) takeTurn(rt lower.Runtime, f *lower.Function, l *lane, own *request) {
	defer func() { <-l.turn }()
	var b batch
	l.locked(func() { b = q.fill(own, l.waiting) })
	if len(b) == 0 {
		return
	}
	err := ir.Try(func() { l.run(rt, f, b) })
	if err != nil && len(b) > 1 { // Another's rows may be at fault. They fail in their own turn.
		l.run(rt, f, b[:1])
		return
	}
	ir.Check(err)
}

// fill chooses the rows of a batch, starting with those of own. It is empty if own is done.
func (q *Queue) fill(own *request, waiting []*request) (b batch) {
	if own.next == own.rows {
		return nil
	}
	var rows, tokens int
	add := func(r *request) {
		s := span{r, r.next, r.next}
		for ; s.to < r.rows; s.to++ {
			length := r.tokens(s.to, s.to+1)
			if rows > 0 && (rows == q.Rows || q.Tokens > 0 && tokens+length > q.Tokens) {
				break
			}
			rows, tokens = rows+1, tokens+length
		}
		if s.to > s.from {
			b = append(b, s)
		}
	}
	add(own)
	for _, r := range waiting {
		if r != own && r.fits(own) {
			add(r)
		}
	}
	q.batches.Add(1)
	q.filled.Add(int64(min(cmp.Or(tokens, rows), q.room())))
	return b
}

// run computes a batch. It holds the lock only to copy, and skips a request that has left meanwhile.
func (l *lane) run(rt lower.Runtime, f *lower.Function, b batch) {
	args := b.allocate(rt)
	defer value.Release(args...)
	l.locked(func() { b.gather(args) })
	if b[0].from == 0 {
		rt.Report(f, args...)
	}
	results := rt.Call(f, args...)
	defer value.Release(results...)
	l.locked(func() { b.scatter(results) })
}

func (l *lane) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

func (l *lane) leave(r *request) {
	r.left = true
	l.waiting = slices.DeleteFunc(l.waiting, func(other *request) bool { return other == r })
}
