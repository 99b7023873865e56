package ops

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/opcall"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// errCrowded says that a new sandbox may have the room that this one lacks.
var errCrowded = errors.New("crowded")

// window is the guest memory that tenon_reserve has set aside for tensors. Whatever no
// tensor occupies is zeros.
type window struct {
	memory *memory
	extend func(size int) (at int, err error)
	chunks []span
	// inherited is set if some chunk was sized for an earlier call.
	inherited bool
	// taken is in order of address.
	taken []piece
}

type span struct{ start, end int }

// piece holds a copy, or else maps a region.
type piece struct {
	span
	source source
}

// source is the zero value for a copy.
type source struct {
	segment      abi.SegmentID
	offset, size int
	writable     bool
}

func sourceOf(t *opcall.Tensor) source {
	return source{t.Region.Segment, t.Region.Offset, t.Region.Size, t.Output}
}

func wholePages(size int) int { return storage.RoundUp(size, pageSize) }

// reset wipes all that the last call left, but for the mappings that the next uses too.
// Keeping those spares the guest a fault on each of their pages.
func (w *window) reset(next []opcall.Tensor) error {
	kept := w.taken[:0]
	for _, p := range w.taken {
		bytes := w.memory.bytes[p.start:p.end]
		switch {
		case p.source == source{}:
			clear(bytes)
		case slices.ContainsFunc(next, func(t opcall.Tensor) bool { return t.Paged && sourceOf(&t) == p.source }):
			kept = append(kept, p)
		default:
			if err := unmapShared(bytes); err != nil {
				return err
			}
		}
	}
	w.taken, w.inherited = kept, len(w.chunks) > 0
	return nil
}

// take returns the address of size bytes of zeros.
func (w *window) take(size int) (int, error) {
	i, err := w.claim(storage.RoundUp(size, abi.Alignment), abi.Alignment)
	if err != nil {
		return 0, err
	}
	return w.taken[i].start, nil
}

// mapTensor maps a tensor, if the system can.
func (w *window) mapTensor(t *opcall.Tensor) (at int, mapped bool, err error) {
	if !canMap {
		return 0, false, nil
	}
	from := sourceOf(t)
	if i := slices.IndexFunc(w.taken, func(p piece) bool { return p.source == from }); i >= 0 {
		return w.taken[i].start, true, nil
	}
	i, err := w.claim(wholePages(from.size), pageSize)
	if err != nil {
		return 0, false, err
	}
	p := &w.taken[i]
	if bytes := w.memory.bytes[p.start:p.end]; mapShared(bytes, t.Region.Data, from.writable) != nil {
		w.taken = slices.Delete(w.taken, i, i+1)
		return 0, false, unmapShared(bytes)
	}
	p.source = from
	return p.start, true, nil
}

// claim adds a piece at the first place that has room, and returns its index.
func (w *window) claim(size, alignment int) (int, error) {
	for _, chunk := range w.chunks {
		at := chunk.start
		i := sort.Search(len(w.taken), func(i int) bool { return w.taken[i].start >= chunk.start })
		for ; i < len(w.taken) && w.taken[i].start < min(at+size, chunk.end); i++ {
			at = storage.RoundUp(w.taken[i].end, alignment)
		}
		if at+size <= chunk.end {
			w.taken = slices.Insert(w.taken, i, piece{span: span{at, at + size}})
			return i, nil
		}
	}
	if err := w.grow(size); err != nil {
		return 0, err
	}
	return w.claim(size, alignment)
}

// grow adds a chunk. A guest never gets one back, so sizes are rounded up to keep
// tensors that grow from call to call from needing one each time.
func (w *window) grow(need int) error {
	const least, mostSpare = 4 * pageSize, 64 << 20
	size := wholePages(max(need+min(need/2, mostSpare), least))
	request := size + pageSize // the guest need not align it
	switch {
	case len(w.memory.bytes)+request < addressSpace:
	case w.inherited:
		return errCrowded
	default:
		return fmt.Errorf("a tensor of %s does not fit with the rest in WebAssembly's 4 GiB", storage.FormatSize(need))
	}
	w.memory.lent += request
	at, err := w.extend(request)
	if err != nil {
		return err
	}
	chunk := span{wholePages(at), wholePages(at) + size}
	if slices.ContainsFunc(w.chunks, func(c span) bool { return c.start < chunk.end && chunk.start < c.end }) {
		return errors.New(reserveExport + " gave the same memory twice")
	}
	w.chunks = append(w.chunks, chunk)
	return unmapShared(w.memory.bytes[chunk.start:chunk.end])
}
