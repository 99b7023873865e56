package decode

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/host/internal/run/state"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Pages that no sequence uses are kept for a later prompt that starts the same way, as the next
// turn of a chat does. These bound how many, and how long after the model's last sequence.
const (
	maxIdlePages = 8192 / state.PageTokens
	idleTimeout  = 2 * time.Minute
)

// page is a page of the state, with a count of the sequences that hold it.
type page struct {
	index, holders int
	// prefix is set once the page is full. It then never changes, and can be shared.
	prefix *prefix
	// idle is its place in the pool's list, if it has no holder.
	idle *list.Element
}

// prefix names the keys and values of a full page: its tokens, and the page before it.
type prefix struct {
	parent *page
	tokens [state.PageTokens]int
}

// store is a [state.State] or a [state.Resident].
type store interface {
	Take(ctx context.Context, headroom int) (page int, err error)
	Give(page int)
	Tensor() *value.Tensor
	Close()
}

// pool lends out a state's pages.
type pool struct {
	store
	memory             *Memory
	pageSize, headroom int

	mu   sync.Mutex
	full map[prefix]*page
	// idle has the page that has been so longest first. A page is never before its children.
	idle   list.List
	expiry *time.Timer
}

// newPool returns a pool that leaves headroom bytes of the budget to runs.
func newPool(ctx context.Context, memory *Memory, layout state.Layout, headroom int) (*pool, error) {
	s, err := memory.newStore(ctx, layout)
	if err != nil {
		return nil, err
	}
	p := &pool{store: s, memory: memory, pageSize: layout.PageBytes(), headroom: headroom, full: map[prefix]*page{}}
	p.expiry = time.AfterFunc(idleTimeout, func() { p.trim(0) })
	memory.pools.Store(p, nil)
	return p, nil
}

// lost reports whether the pages have ended with a device's process.
func (p *pool) lost() bool {
	resident, ok := p.store.(*state.Resident)
	return ok && resident.Lost()
}

// take returns a page for one sequence to write to.
func (p *pool) take(ctx context.Context) (*page, error) {
	index, err := p.Take(ctx, p.headroom) // With no lock, as the budget may call Reclaim.
	if errors.Is(err, state.ErrFull) && p.memory.trim() {
		index, err = p.Take(ctx, p.headroom)
	}
	if err != nil {
		return nil, err
	}
	p.memory.inUse.Add(int64(p.pageSize))
	return &page{index: index, holders: 1}, nil
}

// find returns a hold on the full page that follows parent with the given tokens, or nil.
func (p *pool) find(parent *page, tokens []int) *page {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := p.full[prefix{parent, [state.PageTokens]int(tokens)}]
	if found != nil {
		p.hold(found)
	}
	return found
}

// share offers a page that has just been filled. If another has the same, it returns that one instead.
func (p *pool) share(own, parent *page, tokens []int) *page {
	if same := p.find(parent, tokens); same != nil {
		p.release(own)
		return same
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	own.prefix = &prefix{parent, [state.PageTokens]int(tokens)}
	p.full[*own.prefix] = own
	return own
}

// release ends a hold on each of a sequence's pages, which are in order.
func (p *pool) release(pages ...*page) {
	p.mu.Lock()
	for i := range pages {
		last := pages[len(pages)-1-i]
		if last.holders--; last.holders == 0 && last.prefix == nil {
			p.give(last)
		} else if last.holders == 0 {
			last.idle = p.idle.PushBack(last)
			p.countIdle(1)
		}
	}
	p.mu.Unlock()
	p.trim(maxIdlePages)
	p.expiry.Reset(idleTimeout)
}

// trim frees all but so many idle pages, and reports whether it freed any.
func (p *pool) trim(keep int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	excess := p.idle.Len() - keep
	for range excess {
		oldest := p.idle.Front().Value.(*page)
		p.hold(oldest)
		delete(p.full, *oldest.prefix)
		p.give(oldest)
	}
	return excess > 0
}

func (p *pool) hold(held *page) {
	if held.holders++; held.idle != nil {
		p.idle.Remove(held.idle)
		held.idle = nil
		p.countIdle(-1)
	}
}

// countIdle moves pages between the counts. The budget must know that waiting can free an idle page.
func (p *pool) countIdle(pages int) {
	size := pages * p.pageSize
	if p.memory.device == nil {
		p.memory.Budget.MarkFixed(-size)
	}
	p.memory.idle.Add(int64(size))
	p.memory.inUse.Add(int64(-size))
}

func (p *pool) give(freed *page) {
	p.Give(freed.index)
	p.memory.inUse.Add(int64(-p.pageSize))
}

func (p *pool) close() {
	p.expiry.Stop()
	p.memory.pools.Delete(p)
	p.trim(0)
	p.Close()
}
