package supervisor

import (
	"context"
	"maps"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// ledger is the memory that one process has been granted from the host's budget.
//
// A device shares packed weights between programs, and reports their size only with
// the first. So that size is booked to the weights, until no program uses them.
type ledger struct {
	budget *storage.Budget

	mu      sync.Mutex
	total   int
	closed  bool
	weights map[weight]*entry
}

type weight struct {
	segment      abi.SegmentID
	offset, size int
}

type entry struct{ bytes, programs int }

// charge takes bytes from the budget.
func (l *ledger) charge(ctx context.Context, bytes int) (*entry, error) {
	if err := l.budget.Fix(ctx, bytes); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total += bytes
	l.refundIfClosed()
	return &entry{bytes: bytes, programs: 1}, nil
}

// book charges for a program before it is prepared. It expects the device to keep a
// copy of each weight that is new to it, and whose packs are not the host's.
// The first entry returned is the new one.
func (l *ledger) book(ctx context.Context, p *abi.Program, packings map[int]client.Packing) ([]*entry, error) {
	entries, unseen, expected := []*entry{nil}, map[weight]*entry{}, 0
	l.mu.Lock()
	for w := range weightsOf(p, packings) {
		if e := l.weights[w]; e != nil {
			e.programs++
			entries = append(entries, e)
		} else {
			unseen[w], expected = nil, expected+w.size
		}
	}
	l.mu.Unlock()
	own, err := l.charge(ctx, expected)
	if err != nil {
		l.release(entries[1:])
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.weights == nil {
		l.weights = map[weight]*entry{}
	}
	for w := range unseen {
		l.weights[w] = own
	}
	entries[0] = own
	return entries, nil
}

// correct changes an entry to what the device says that it took.
func (l *ledger) correct(ctx context.Context, e *entry, bytes int) error {
	if bytes > e.bytes {
		if _, err := l.charge(ctx, bytes-e.bytes); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refund(max(e.bytes-bytes, 0))
	e.bytes = bytes
	return nil
}

func (l *ledger) release(entries []*entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range entries {
		e.programs--
		if e.programs == 0 {
			l.refund(e.bytes)
		}
	}
	maps.DeleteFunc(l.weights, func(_ weight, e *entry) bool { return e.programs == 0 })
}

func (l *ledger) refund(bytes int) {
	if !l.closed {
		l.total -= bytes
		l.budget.Unfix(bytes)
	}
}

// close refunds everything, for a process that has ended.
func (l *ledger) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.refundIfClosed()
}

func (l *ledger) refundIfClosed() {
	if l.closed {
		l.budget.Unfix(l.total)
		l.total = 0
	}
}

// weightsOf returns the constants that a device is likely to pack: those that a
// product takes second. Tables that are gathered from are read in place.
func weightsOf(p *abi.Program, packings map[int]client.Packing) map[weight]struct{} {
	weights := map[weight]struct{}{}
	for _, node := range p.Nodes {
		switch node.Primitive.(type) {
		case abi.MatMul, abi.MixedMatMul, abi.Conv, abi.IntegerMatMul, abi.IntegerConv, abi.BlockMatMul, abi.QuantizedMatMul:
			if b := p.Buffers[node.Inputs[1].Buffer]; b.Space == abi.Constant && packings[node.Inputs[1].Buffer].Packs == 0 {
				weights[weight{b.Region.Segment, b.Region.Offset, b.Region.Size}] = struct{}{}
			}
		}
	}
	return weights
}
