// Package weights takes a model's constants, and gives their places in sealed shared memory,
// where equal ones are stored once. Package host calls it at load, and package exec on compiling.
package weights

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/shm"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// chunkSize is small enough to stay in cache between the read and the write.
const chunkSize = 256 << 10

// Store finds bundles by their content, not by where they came from. So a model
// that is loaded twice shares its weights, and one whose file has changed does not.
type Store struct {
	Budget *storage.Budget

	mu      sync.Mutex
	bundles []*Bundle
}

// Piece is the bytes of one constant.
type Piece struct {
	Size int
	Open func() (io.Reader, error)
}

// Bundle is a sealed segment of pieces, with a count of its holders.
type Bundle struct {
	Segment *shm.Segment
	// Offsets has the place of each piece.
	Offsets []int

	store  *Store
	size   int
	filled chan struct{} // closed once Segment is set, or never will be
	refs   int
}

// Intern returns a bundle of the pieces, which the caller must release.
func (s *Store) Intern(ctx context.Context, pieces []Piece) (*Bundle, error) {
	fresh := &Bundle{store: s, filled: make(chan struct{}), refs: 1}
	for _, piece := range pieces {
		fresh.Offsets = append(fresh.Offsets, fresh.size)
		fresh.size += (piece.Size + abi.Alignment - 1) &^ (abi.Alignment - 1)
	}
	var compared []*Bundle
	for twin := s.twinOrAdd(fresh, compared); twin != nil; twin = s.twinOrAdd(fresh, compared) {
		same, err := twin.holds(ctx, pieces)
		if same {
			return twin, nil
		}
		twin.Release()
		if err != nil {
			return nil, err
		}
		compared = append(compared, twin)
	}
	err := fresh.fill(ctx, pieces)
	close(fresh.filled)
	if err != nil {
		fresh.Release()
		return nil, err
	}
	return fresh, nil
}

// twinOrAdd returns a hold on a bundle with the layout of fresh that has not been
// compared yet. If there is none, it adds fresh.
func (s *Store) twinOrAdd(fresh *Bundle, compared []*Bundle) *Bundle {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.bundles {
		if b.size == fresh.size && slices.Equal(b.Offsets, fresh.Offsets) && !slices.Contains(compared, b) {
			b.refs++
			return b
		}
	}
	s.bundles = append(s.bundles, fresh)
	return nil
}

func (b *Bundle) fill(ctx context.Context, pieces []Piece) (err error) {
	if err := b.store.Budget.Fix(ctx, b.size); err != nil {
		return err
	}
	b.Segment, err = shm.NewSealed(b.size, func(segment io.WriterAt) error {
		return b.eachChunk(ctx, pieces, func(chunk []byte, offset int) (bool, error) {
			_, err := segment.WriteAt(chunk, int64(offset))
			return true, err
		})
	})
	if err != nil {
		b.store.Budget.Unfix(b.size)
	}
	return err
}

func (b *Bundle) holds(ctx context.Context, pieces []Piece) (bool, error) {
	select {
	case <-b.filled:
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	if b.Segment == nil {
		return false, nil
	}
	same := true
	err := b.eachChunk(ctx, pieces, func(chunk []byte, offset int) (bool, error) {
		same = bytes.HasPrefix(b.Segment.Bytes()[offset:], chunk)
		return same, nil
	})
	return same && err == nil, err
}

// eachChunk reads the pieces for as long as visit asks for more.
func (b *Bundle) eachChunk(ctx context.Context, pieces []Piece, visit func(chunk []byte, offset int) (more bool, err error)) error {
	buffer := make([]byte, min(chunkSize, b.size))
	for i, piece := range pieces {
		r, err := piece.Open()
		if err != nil {
			return err
		}
		for done := 0; done < piece.Size; done += chunkSize {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			chunk := buffer[:min(chunkSize, piece.Size-done)]
			if _, err := io.ReadFull(r, chunk); err != nil {
				return err
			}
			if more, err := visit(chunk, b.Offsets[i]+done); !more || err != nil {
				return err
			}
		}
	}
	return nil
}

// Retain adds a hold to one that the caller has, and returns b.
func (b *Bundle) Retain() *Bundle {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	b.refs++
	return b
}

// Release drops a hold. The last one frees the segment.
func (b *Bundle) Release() {
	s := b.store
	s.mu.Lock()
	b.refs--
	last := b.refs == 0
	if last {
		s.bundles = slices.DeleteFunc(s.bundles, func(other *Bundle) bool { return other == b })
	}
	s.mu.Unlock()
	if last && b.Segment != nil {
		b.Segment.Close()
		s.Budget.Unfix(b.size)
	}
}

// Bytes is the size of all the bundles.
func (s *Store) Bytes() (total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.bundles {
		total += b.size
	}
	return total
}
