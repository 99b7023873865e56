package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// grace is how long a reservation waits, with no run in flight, for callers to
// release the outputs that stand in its way. They may never do so.
const grace = time.Second

// Budget is a limit on memory, checked before the memory is taken.
type Budget struct {
	limit int
	// reclaim gives back memory that is only being kept warm, such as idle arenas.
	reclaim func()
	// turn is held by the one reservation that is waiting for room, so that a
	// large one is not overtaken for ever.
	turn    chan struct{}
	changed chan struct{}
	runs    *semaphore.Weighted

	mu      sync.Mutex
	used    int
	fixed   int // the part of used that no waiting can free, such as weights
	running int
	ended   int // counts the calls of End
	waiting int
}

// LimitError says that something does not fit in a Budget.
type LimitError struct {
	// Need is the number of bytes asked for, and InUse those that were taken and
	// were not going to be freed.
	Need, InUse, Limit int
	ofMachine          bool
	// temporary is set if there will be room once others release the outputs that they hold.
	temporary bool
	// ofDevice is what a device says of its own memory. The sizes are then 0.
	ofDevice string
}

// DeviceLimit returns the error for a device's own memory, in the device's words.
func DeviceLimit(message string) error {
	return &LimitError{ofDevice: cmp.Or(message, "the device is out of memory")}
}

// IsDeviceLimit reports whether err comes from [DeviceLimit].
func IsDeviceLimit(err error) bool {
	e, ok := errors.AsType[*LimitError](err)
	return ok && e.ofDevice != ""
}

// IsPassing reports whether err is a [LimitError] that only unreleased outputs have caused.
func IsPassing(err error) bool {
	e, ok := errors.AsType[*LimitError](err)
	return ok && e.temporary
}

// CheckMachine refuses a size that is larger than the machine's memory.
func CheckMachine(size int) error {
	if size > machineBytes() {
		return &LimitError{Need: size, Limit: machineBytes(), ofMachine: true}
	}
	return nil
}

func (e *LimitError) Error() string {
	if e.ofDevice != "" {
		return e.ofDevice
	}
	if e.ofMachine {
		return fmt.Sprintf("needs %s of memory, but the machine has %s for Tenon", FormatSize(e.Need), FormatSize(e.Limit))
	}
	limit := FormatSize(e.Limit)
	if e.Limit == DefaultLimit() {
		limit += " (by default, most of what the machine has for Tenon)"
	}
	return fmt.Sprintf("needs %s of memory, but limits.memory is %s and %s of that is in use", FormatSize(e.Need), limit, FormatSize(e.InUse))
}

// NewBudget returns a budget of limit bytes. It calls reclaim when it is short.
func NewBudget(limit int, reclaim func()) *Budget {
	return &Budget{
		limit: limit, reclaim: reclaim,
		turn: make(chan struct{}, 1), changed: make(chan struct{}, 1), runs: semaphore.NewWeighted(everyRun),
	}
}

// Reclaim gives back the memory that is only being kept warm.
func (b *Budget) Reclaim() { b.reclaim() }

// TryBegin starts a run with size bytes, if there is room now and nobody waits.
// The run calls [Budget.End] when it is over, and refunds the bytes as it frees them.
func (b *Budget) TryBegin(size int) bool {
	return size <= machineBytes() && b.take(size, false)
}

// Begin is TryBegin, but waits for room. It fails if none can come.
func (b *Budget) Begin(ctx context.Context, size int) error {
	if b.TryBegin(size) {
		return nil
	}
	if err := CheckMachine(size); err != nil && size <= b.limit { // or else the limit is the cause to name
		return err
	}
	err := b.queue(ctx, size)
	if errors.Is(err, errYield) && waitModeOf(ctx) == outsideRun {
		return b.beginAfterRuns(ctx, size)
	}
	return err
}

func (b *Budget) queue(ctx context.Context, size int) error {
	b.update(func() { b.waiting++ })
	defer b.update(func() { b.waiting-- })
	if err := b.refuseOutright(size); err != nil {
		return err
	}
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
		return b.awaitRoom(ctx, size)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (b *Budget) awaitRoom(ctx context.Context, size int) error {
	for collected := false; !b.take(size, true); {
		b.reclaim()
		if b.take(size, true) {
			break
		}
		if err := b.refuseOutright(size); err != nil {
			return err
		}
		b.mu.Lock()
		used, idle := b.used, b.running == 0
		b.mu.Unlock()
		if idle && !collected {
			Collect()
			collected = true
			continue
		}
		if idle && waitModeOf(ctx) != exclusive {
			return errYield
		}
		var giveUp <-chan time.Time
		if idle {
			giveUp = time.After(grace)
		}
		select {
		case <-b.changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-giveUp:
			Collect()
			if !b.take(size, true) {
				return &LimitError{Need: size, InUse: used + shared.stranded(), Limit: b.limit, temporary: true}
			}
			return nil
		}
	}
	return nil
}

func (b *Budget) take(size int, ownTurn bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	room := b.limit - b.used
	// Freed pages count too, until they are gone.
	fits := size <= room && (ownTurn || b.waiting == 0) && shared.trimTo(room-size)
	if fits {
		b.used += size
		b.running++
	}
	return fits
}

func (b *Budget) refuseOutright(size int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if size > b.limit-b.fixed {
		return &LimitError{Need: size, InUse: b.fixed, Limit: b.limit}
	}
	return nil
}

// Resume counts a run as computing again. The run has its memory, and asks for no more.
func (b *Budget) Resume() { b.update(func() { b.running++ }) }

// End marks the end of a run.
func (b *Budget) End() { b.update(func() { b.running--; b.ended++ }) }

// Refund returns bytes that a run began with.
func (b *Budget) Refund(size int) { b.update(func() { b.used -= size }) }

// Alloc is [Alloc] for a block whose [Footprint] a run began with. It is refunded
// when the block is freed, or now if this fails.
func (b *Budget) Alloc(size int) (*Block, error) {
	block, err := Alloc(size)
	if err != nil {
		b.Refund(Footprint(size))
		return nil, err
	}
	block.budget = b
	return block, nil
}

// adopting keeps two budgets from taking one block.
var adopting sync.Mutex

// Adopt counts an existing block in the budget, as if Alloc had made it. It reports false,
// and refunds nothing, unless the block is pooled, has the given size, and is in no budget.
func (b *Budget) Adopt(block *Block, size int) bool {
	adopting.Lock()
	defer adopting.Unlock()
	free := block.slab != nil && block.size == size && block.budget == nil
	if free {
		block.budget = b
	}
	return free
}

// Fix takes bytes for something that outlasts runs, waiting for room like Begin.
func (b *Budget) Fix(ctx context.Context, size int) error {
	if err := b.Begin(ctx, size); err != nil {
		return err
	}
	b.update(func() { b.fixed += size; b.running-- })
	return nil
}

// FixLeaving is Fix, but fails unless runs would still have headroom bytes.
func (b *Budget) FixLeaving(ctx context.Context, size, headroom int) error {
	if b != nil {
		if err := b.refuseOutright(size + headroom); err != nil {
			return err
		}
	}
	return b.Fix(ctx, size)
}

// Unfix returns bytes that Fix took.
func (b *Budget) Unfix(size int) { b.update(func() { b.fixed -= size; b.used -= size }) }

// MarkFixed counts bytes that blocks already hold as outlasting runs, as if Fix had taken
// them. A negative size undoes it.
func (b *Budget) MarkFixed(size int) { b.update(func() { b.fixed += size }) }

// Limit is the size of the budget.
func (b *Budget) Limit() int { return b.limit }

// RefundHeap is Refund for bytes that were taken on Go's heap, and are garbage now. Where
// they are much of the budget, it frees them first, since Go would keep them for minutes.
func (b *Budget) RefundHeap(size int) {
	if size > b.limit/16 {
		debug.FreeOSMemory()
	}
	b.Refund(size)
}

// Used is the number of bytes taken.
func (b *Budget) Used() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

func (b *Budget) update(change func()) {
	b.mu.Lock()
	change()
	waiting := b.waiting > 0
	b.mu.Unlock()
	if waiting {
		select {
		case b.changed <- struct{}{}:
		default:
		}
	}
}
