package weights

import (
	"context"
	"sync"

	"github.com/tenon-runtime/tenon/internal/shm"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// packRoom is how many times its weights' size a bundle reserves for packs. A pack may be padded or
// widened, and a weight can have several. Only the pages that are used take memory.
const packRoom = 8

// Packs is where one device keeps its forms of a bundle's weights. The host owns it, so a
// device that is restarted has nothing to pack.
type Packs struct {
	Segment *shm.Segment

	budget  *storage.Budget
	mu      sync.Mutex
	charged int
}

// Packs returns the packs that a device has for the weights of w's bundle.
func (w *Weight) Packs(device any) (*Packs, error) {
	b := w.bundle
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.packs[device] == nil {
		segment, err := shm.NewPackSegment(packRoom * b.size())
		if err != nil {
			return nil, err
		}
		if b.packs == nil {
			b.packs = map[any]*Packs{}
		}
		b.packs[device] = &Packs{Segment: segment, budget: b.store.Budget}
	}
	return b.packs[device], nil
}

// Charge takes from the budget what the device has added since the last call.
func (p *Packs) Charge(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	added := p.Segment.PackedBytes() - p.charged
	if added <= 0 {
		return nil
	}
	if err := p.budget.Fix(ctx, added); err != nil {
		return err
	}
	p.charged += added
	return nil
}

func (p *Packs) free() {
	p.Segment.Close()
	p.budget.Unfix(p.charged)
}
