// Package state keeps a decoder's keys and values between runs, in pages that the scheduler
// takes and gives back.
//
// To a compiled model a state is one more input, as a variable is, but the only kind that a run
// may write to. A store puts given rows in given slots, so a run can still be repeated. The pages of
// a [State] are in a segment that the host owns, and outlive any device. Those of a [Resident] are in
// a device's own memory, and end with its process.
package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// PageTokens is the number of tokens in a page.
const PageTokens = 32

// Layout says what a page holds for each token: in each layer, a key and a value for each head.
type Layout struct {
	// DType is Float32 or Float16.
	DType               abi.DType
	Layers, Heads, Size int
}

// Dims is the shape of some pages, as [abi.StorePages] takes them.
func (l Layout) Dims(pages int) []int { return []int{pages, l.Layers, l.Heads, 2, PageTokens, l.Size} }

// PageBytes is the memory that a page takes.
func (l Layout) PageBytes() int { return l.DType.Size(abi.Layout{Dims: l.Dims(1)}.Len()) }

// ErrFull is wrapped by the error for a page that cannot be had until another is given back.
var ErrFull = errors.New("there is no room for another page of keys and values")

// State is a pool of pages. It is safe for concurrent use, but runs must take turns with it.
type State struct {
	layout   Layout
	capacity int
	budget   *storage.Budget

	mu    sync.Mutex
	block *storage.Block // nil once closed
	taken []bool         // it ends with the last page that is
	// kept are pages that were given back where the OS cannot take their memory. They stay taken.
	kept []int
}

// New returns a state of at most capacity pages, which take no memory yet.
func New(budget *storage.Budget, layout Layout, capacity int) (*State, error) {
	size, err := value.SizeOf(layout.DType, layout.Dims(capacity))
	if err != nil {
		return nil, err
	}
	block, err := storage.ReserveState(size)
	if err != nil {
		return nil, err
	}
	if err := block.Segment().Commit(layout.PageBytes()); err != nil { // see Tensor
		block.Release()
		return nil, err
	}
	return &State{layout: layout, capacity: capacity, budget: budget, block: block}, nil
}

// Take returns a free page, as low as it can. Its contents are arbitrary. It counts in the budget
// from now on, and so Take may wait for runs to end. It leaves them headroom bytes.
func (s *State) Take(ctx context.Context, headroom int) (page int, err error) {
	if page, ok := s.reuse(); ok {
		return page, nil
	}
	size := s.layout.PageBytes()
	err = s.budget.FixLeaving(ctx, size, headroom)
	if limit := new(*storage.LimitError); errors.As(err, limit) {
		return 0, fmt.Errorf("%w: it %w", ErrFull, err)
	} else if err != nil {
		return 0, err
	}
	if page, err = s.claim(); err != nil {
		s.budget.Unfix(size)
	}
	return page, err
}

func (s *State) reuse() (page int, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.kept) == 0 {
		return 0, false
	}
	page, s.kept = s.kept[0], s.kept[1:]
	return page, true
}

func (s *State) claim() (page int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if page = slices.Index(s.taken, false); page >= 0 {
		s.taken[page] = true
		return page, nil
	}
	switch page = len(s.taken); {
	case s.block == nil:
		return 0, errors.New("the state is closed")
	case page == s.capacity:
		return 0, fmt.Errorf("%w: all %d are in use", ErrFull, s.capacity)
	}
	if err := s.block.Segment().Commit((page + 1) * s.layout.PageBytes()); err != nil {
		return 0, err
	}
	s.taken = append(s.taken, true)
	return page, nil
}

// Give frees a page that no run is using, and returns its memory to the OS. Where that cannot be
// done, the page counts in the budget until Close, and is the first to be taken again.
func (s *State) Give(page int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.block == nil {
		return
	}
	if s.discard(page) != nil {
		s.kept = append(s.kept, page)
		return
	}
	s.budget.Unfix(s.layout.PageBytes())
	s.taken[page] = false
	s.taken = untilLastTaken(s.taken)
}

func untilLastTaken(taken []bool) []bool {
	for len(taken) > 0 && !taken[len(taken)-1] {
		taken = taken[:len(taken)-1]
	}
	return taken
}

func (s *State) discard(page int) error {
	return s.block.Segment().Discard(page*s.layout.PageBytes(), s.layout.PageBytes())
}

// Tensor returns a hold on the pages, for a run's input. It ends with the last page that is taken,
// because a device that lacks the paged primitives copies them all, and has at least one for a
// table's padding to name. The state must be open.
func (s *State) Tensor() *value.Tensor {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &value.Tensor{DType: s.layout.DType, Dims: s.layout.Dims(max(len(s.taken), 1)), Block: s.block.Retain()}
}

// Close frees every page. No run may be using them. Closing twice does no harm.
func (s *State) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.block == nil {
		return
	}
	for page, taken := range s.taken {
		if taken {
			_ = s.discard(page) // or else the memory goes with the last hold on the segment
			s.budget.Unfix(s.layout.PageBytes())
		}
	}
	s.block.Release()
	s.block, s.taken, s.kept = nil, nil, nil
}
