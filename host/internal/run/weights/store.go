// Package weights takes a model's constants, from its files or from the compiler, and gives
// their places in sealed shared memory. It holds each once: loads with the same content
// share a [Bundle], and a [Weight] that a device has packed keeps only its pack.
package weights

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/shm"
	"github.com/tenon-runtime/tenon/internal/storage"
)

const (
	// chunkSize is small enough to stay in cache between the read and the write.
	chunkSize = 256 << 10
	// maxReaders is enough to fill the memory's bandwidth.
	maxReaders = 8
)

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

// Bundle is the constants of one load or compilation, with a count of its holders.
type Bundle struct {
	// Segment holds the pieces that are no [Weight], at their Offsets.
	Segment *shm.Segment
	Offsets []int

	store       *Store
	sizes       []int
	sums        []uint64  // of the pieces in Segment
	weights     []*Weight // nil for a piece in Segment
	segmentSize int
	filled      chan struct{} // closed once Segment is set, or never will be
	refs        int

	sourceMu sync.RWMutex
	source   *source // where the weights are read from

	mu    sync.Mutex
	packs map[any]*Packs
}

// Intern returns a bundle of the pieces, which the caller must release.
func (s *Store) Intern(ctx context.Context, pieces []Piece) (*Bundle, error) {
	return s.intern(ctx, pieces, func(Piece) bool { return false }, nil, 1)
}

// intern makes a [Weight] of each piece that is large, unless a bundle has the content already.
// It takes over from, which may be nil if no piece is large. A pack is at best shrink times smaller than its weight.
func (s *Store) intern(ctx context.Context, pieces []Piece, isLarge func(Piece) bool, from *source, shrink int) (*Bundle, error) {
	count := len(pieces)
	fresh := &Bundle{store: s, Offsets: make([]int, count), weights: make([]*Weight, count), filled: make(chan struct{}), refs: 1}
	for i, piece := range pieces {
		fresh.sizes = append(fresh.sizes, piece.Size)
		if isLarge(piece) {
			fresh.weights[i] = &Weight{ID: shm.NewID(), bundle: fresh, index: i}
		} else {
			fresh.Offsets[i] = fresh.segmentSize
			fresh.segmentSize += storage.RoundUp(piece.Size, abi.Alignment)
		}
	}
	var compared []*Bundle
	for twin := s.twinOrAdd(fresh, compared); twin != nil; twin = s.twinOrAdd(fresh, compared) {
		same, err := twin.holds(ctx, pieces)
		if same {
			twin.adopt(from)
			return twin, nil
		}
		twin.Release()
		if err != nil {
			from.close()
			return nil, err
		}
		compared = append(compared, twin)
	}
	fresh.adopt(from)
	err := fresh.fill(ctx, pieces, shrink)
	close(fresh.filled)
	if err != nil {
		fresh.Release()
		return nil, err
	}
	return fresh, nil
}

// twinOrAdd returns a hold on a bundle with the sizes of fresh that has not been
// compared yet. If there is none, it adds fresh.
func (s *Store) twinOrAdd(fresh *Bundle, compared []*Bundle) *Bundle {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.bundles {
		if slices.Equal(b.sizes, fresh.sizes) && !slices.Contains(compared, b) {
			b.refs++
			return b
		}
	}
	s.bundles = append(s.bundles, fresh)
	return nil
}

func (b *Bundle) place(piece int) abi.Region {
	if w := b.weights[piece]; w != nil {
		return abi.Region{Segment: w.ID, Size: w.Size()}
	}
	return abi.Region{Segment: b.Segment.ID(), Offset: b.Offsets[piece], Size: b.sizes[piece]}
}

// size is that of all the pieces, as they are stored.
func (b *Bundle) size() int {
	size := b.segmentSize
	for w := range b.Weights {
		size += w.Size()
	}
	return size
}

// fill reads the pieces that are no weights.
func (b *Bundle) fill(ctx context.Context, pieces []Piece, shrink int) (err error) {
	// A model that cannot fit is refused before anything is read.
	packs := (b.size() - b.segmentSize) / shrink
	if err := b.store.Budget.Fix(ctx, b.segmentSize+packs); err != nil {
		return fmt.Errorf("holding the weights %w", err)
	}
	b.store.Budget.Unfix(packs)
	b.sums = make([]uint64, len(pieces))
	b.Segment, err = shm.NewSealed(shm.NewID(), b.segmentSize, func(segment io.WriterAt) error {
		return eachPiece(ctx, len(pieces), func(ctx context.Context, i int) (err error) {
			if b.weights[i] != nil {
				_, err = pieces[i].Open() // which finds a file that is too short
			} else {
				b.sums[i], err = copyPiece(ctx, io.NewOffsetWriter(segment, int64(b.Offsets[i])), pieces[i])
			}
			return err
		})
	})
	if err != nil {
		b.store.Budget.Unfix(b.segmentSize)
	}
	return err
}

var errDiffers = errors.New("the content differs")

func (b *Bundle) holds(ctx context.Context, pieces []Piece) (bool, error) {
	select {
	case <-b.filled:
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	if b.Segment == nil {
		return false, nil
	}
	err := eachPiece(ctx, len(pieces), func(ctx context.Context, i int) error {
		sum, err := copyPiece(ctx, io.Discard, pieces[i])
		if err != nil {
			return err
		}
		own := b.sums[i]
		if w := b.weights[i]; w != nil {
			own, err = w.checksum(ctx)
		}
		if err != nil || sum != own { // The other load reports what is wrong with its file.
			return errDiffers
		}
		return nil
	})
	if errors.Is(err, errDiffers) {
		return false, context.Cause(ctx)
	}
	return err == nil, err
}

func eachPiece(ctx context.Context, count int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), maxReaders, count) {
		group.Go(func() (err error) {
			for i := int(next.Add(1)) - 1; i < count && err == nil; i = int(next.Add(1)) - 1 {
				err = do(ctx, i)
			}
			return err
		})
	}
	return group.Wait()
}

var (
	// The seed is random, so no file can be made to have the sums of another.
	seed   = maphash.MakeSeed()
	chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}
)

// copyPiece writes a piece, and returns its checksum.
func copyPiece(ctx context.Context, to io.Writer, piece Piece) (sum uint64, err error) {
	from, err := piece.Open()
	if err != nil {
		return 0, err
	}
	buffer, _ := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(buffer)
	for done := 0; done < piece.Size && err == nil; done += chunkSize {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		chunk := buffer[:min(chunkSize, piece.Size-done)]
		if _, err = io.ReadFull(from, chunk); err == nil {
			sum = maphash.Comparable(seed, [2]uint64{sum, maphash.Bytes(seed, chunk)})
			_, err = to.Write(chunk)
		}
	}
	return sum, err
}

// Weights yields the pieces that have segments of their own.
func (b *Bundle) Weights(yield func(*Weight) bool) {
	for _, w := range b.weights {
		if w != nil && !yield(w) {
			return
		}
	}
}

// Retain adds a hold to one that the caller has, and returns b.
func (b *Bundle) Retain() *Bundle {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	b.refs++
	return b
}

// Release drops a hold. The last one frees the constants and their packs.
func (b *Bundle) Release() {
	s := b.store
	s.mu.Lock()
	b.refs--
	last := b.refs == 0
	if last {
		s.bundles = slices.DeleteFunc(s.bundles, func(other *Bundle) bool { return other == b })
	}
	s.mu.Unlock()
	if !last {
		return
	}
	b.source.close()
	if b.Segment == nil {
		return
	}
	b.Segment.Close()
	s.Budget.Unfix(b.segmentSize)
	for w := range b.Weights {
		w.free()
	}
	for _, packs := range b.packs {
		packs.free()
	}
}

// Bytes is the size of all the bundles' constants, as they are stored.
func (s *Store) Bytes() (total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.bundles {
		total += b.size()
	}
	return total
}
