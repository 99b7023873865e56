package variable

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenon-runtime/tenon/host/internal/format/kind"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/storage"
)

const (
	// copyTime is about how long a byte takes to copy to fresh pages. An update waits
	// for the spare only as long as making a new copy would take.
	copyTime = time.Nanosecond
	// maxPause is how long new runs may be held back for an update that has no room.
	maxPause = 2 * time.Second
)

// spare is the copy that was current before. Under load the two take turns, so an
// update copies only the rows that changed, and no run waits for it.
type spare struct {
	*value.Tensor
	stale []int64 // the rows in which it differs from the current copy
}

// Set replaces the value, or some rows of it. If it fails, nothing has changed.
func (v *Variable) Set(ctx context.Context, given kind.Any) error {
	c, err := v.changeTo(given)
	if err != nil {
		return err
	}
	defer c.values.Release()
	if err := v.updating.acquire(ctx); err != nil {
		return err
	}
	defer v.updating.release()
	if c.whole {
		v.dropSpare()
	} else if v.setInPlace(ctx, c, 0) || v.setInSpare(ctx, c) {
		return nil
	}
	err = v.setInNewCopy(ctx, c)
	if _, full := errors.AsType[*storage.LimitError](err); !full {
		return err
	}
	if v.setInPlace(ctx, c, maxPause) {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("it stayed in use, and a second copy %w", err)
}

// setInPlace holds back new runs, and writes to the current copy if it is free in time.
func (v *Variable) setInPlace(ctx context.Context, c change, patience time.Duration) bool {
	if v.pinning.acquire(ctx) != nil {
		return false
	}
	defer v.pinning.release()
	if !awaitWritable(ctx, v.current, patience) {
		return false
	}
	v.apply(c, v.current)
	v.offsets = c.offsets
	if s := v.spare.Swap(nil); s != nil {
		v.keepSpare(s, c)
	}
	return true
}

// setInSpare either uses the spare or frees it.
func (v *Variable) setInSpare(ctx context.Context, c change) bool {
	s := v.spare.Swap(nil)
	if s == nil {
		return false
	}
	if !awaitWritable(ctx, s.Tensor, time.Duration(v.size())*copyTime) {
		s.Release()
		return false
	}
	from, to, size := v.current.Bytes(), s.Bytes(), v.rowSize()
	for _, id := range s.stale {
		copy(to[int(id)*size:][:size], from[int(id)*size:])
	}
	v.apply(c, s.Tensor)
	v.publish(s.Tensor, c)
	return true
}

// setInNewCopy keeps a whole value's own block if it can. The caller's tensor is
// copy-on-write, so neither can then change the other.
func (v *Variable) setInNewCopy(ctx context.Context, c change) error {
	if err := v.reserve(ctx); err != nil {
		return err
	}
	defer v.budget.End()
	if c.whole && v.budget.Adopt(c.values.Block, v.size()) {
		v.publish(withResidents(c.values.Clone()), c)
		return nil
	}
	next, err := v.allocate()
	if err != nil {
		return err
	}
	if !c.whole {
		copy(next.Bytes(), v.current.Bytes())
	}
	v.apply(c, next)
	v.publish(next, c)
	return nil
}

// reserve waits for room for a copy. Until its End, the budget counts a run under way,
// so runs that need the room wait for it and do not fail.
func (v *Variable) reserve(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return v.budget.Begin(ctx, storage.Footprint(v.size()))
}

func (v *Variable) allocate() (*value.Tensor, error) {
	block, err := v.budget.Alloc(v.size())
	return withResidents(&value.Tensor{DType: v.DType, Dims: v.Dims, Block: block}), err
}

// publish makes next, which already has the change, the current copy.
func (v *Variable) publish(next *value.Tensor, c change) {
	v.pinning <- struct{}{}
	previous := v.current
	v.current, v.offsets = next, c.offsets
	v.pinning.release()
	v.keepSpare(&spare{Tensor: previous}, c)
}

// keepSpare records that s lacks the change c. It frees s if more than half its rows are stale.
func (v *Variable) keepSpare(s *spare, c change) {
	if s.stale = append(s.stale, c.ids...); c.whole || len(s.stale) > v.Dims[0]/2 {
		s.Release()
		return
	}
	v.spare.Store(s)
	v.budget.Refund(0) // a run that waits for room can now reclaim the spare
}

func (v *Variable) dropSpare() {
	if s := v.spare.Swap(nil); s != nil {
		s.Release()
	}
}

// awaitWritable polls, since a block does not tell when its other holders have gone.
func awaitWritable(ctx context.Context, t *value.Tensor, patience time.Duration) bool {
	const interval = 100 * time.Microsecond
	for start := time.Now(); ctx.Err() == nil; time.Sleep(interval) {
		if t.Block.Writable() {
			return true
		}
		if time.Since(start)+interval > patience {
			break
		}
	}
	return false
}
