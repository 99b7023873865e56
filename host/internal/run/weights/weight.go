package weights

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/internal/shm"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Weight is a large constant in a segment of its own, which is freed once a device has
// packed it. If its bytes are wanted after all, they are read from the file again.
type Weight struct {
	// ID names the segment, also while it is freed.
	ID abi.SegmentID

	bundle *Bundle
	index  int

	mu           sync.Mutex
	segment      *shm.Segment // nil while it is freed
	loans        int
	packed, kept bool
}

// Size is the number of bytes.
func (w *Weight) Size() int { return w.bundle.sizes[w.index] }

// Borrow returns the bytes for a device to pack. The caller must call [Weight.Return].
func (w *Weight) Borrow(ctx context.Context) (*shm.Segment, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.segment == nil {
		if err := w.readAgain(ctx); err != nil {
			return nil, err
		}
	}
	w.loans++
	return w.segment, nil
}

// Return ends a loan.
func (w *Weight) Return() { w.change(func() { w.loans-- }) }

// MarkPacked says that a device has its pack, so the bytes are freed unless they are kept or lent.
func (w *Weight) MarkPacked() { w.change(func() { w.packed = true }) }

func (w *Weight) change(apply func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	apply()
	if w.packed && w.loans == 0 && !w.kept {
		w.free()
	}
}

// Keep returns the bytes, which then stay for as long as the bundle.
func (w *Weight) Keep(ctx context.Context) (*shm.Segment, error) {
	segment, err := w.Borrow(ctx)
	if err != nil {
		return nil, err
	}
	w.change(func() { w.kept, w.loans = true, w.loans-1 })
	return segment, nil
}

// Kept returns the segment if Keep has been called, and otherwise nil.
func (w *Weight) Kept() *shm.Segment {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.kept {
		return nil
	}
	return w.segment
}

// Bytes is Keep for the compiler, which has no context and cannot make way for other runs.
func (w *Weight) Bytes() ([]byte, error) {
	segment, err := w.Keep(storage.WithoutYielding(context.Background()))
	if err != nil {
		return nil, err
	}
	return segment.Bytes()[:w.Size():w.Size()], nil
}

// Peek is a loan to the compiler.
func (w *Weight) Peek(read func([]byte)) error {
	segment, err := w.Borrow(storage.WithoutYielding(context.Background()))
	if err != nil {
		return err
	}
	defer w.Return()
	read(segment.Bytes()[:w.Size()])
	return nil
}

func (w *Weight) free() {
	if w.segment != nil {
		w.segment.Close()
		w.segment = nil
		w.bundle.store.Budget.Unfix(w.Size())
	}
}

func (w *Weight) read(ctx context.Context, piece Piece) (segment *shm.Segment, sum uint64, err error) {
	segment, err = shm.NewSealed(w.ID, piece.Size, func(to io.WriterAt) (err error) {
		sum, err = copyPiece(ctx, io.NewOffsetWriter(to, 0), piece)
		return err
	})
	return segment, sum, err
}

func (w *Weight) readAgain(ctx context.Context) error {
	b := w.bundle
	if err := b.store.Budget.Fix(ctx, w.Size()); err != nil {
		return fmt.Errorf("holding a weight in a second form %w", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	tensor := b.source.tensors[w.index]
	err := b.source.use(func(file *onnx.File) error {
		segment, sum, err := w.read(ctx, extentPiece(file, tensor))
		if w.segment = segment; err == nil && sum != b.sums[w.index] {
			segment.Close()
			w.segment, err = nil, errors.New("its bytes are not those that were loaded")
		}
		return err
	})
	if err != nil {
		b.store.Budget.Unfix(w.Size())
		return cmp.Or(context.Cause(ctx), fmt.Errorf("the weight %q is needed in a new form, but the model's file has changed (%w): load the model again", tensor.Name, err))
	}
	return nil
}

// source is where a bundle's pieces can be read again.
type source struct {
	tensors []*onnx.Tensor
	// file stays open, so that it outlasts being deleted or renamed over. Windows would refuse
	// to do either to an open file, so there it is opened for each use.
	file *onnx.File
}

const staysOpen = runtime.GOOS != "windows"

// newSource returns nil for files that cannot be opened a second time, such as a pipe.
func newSource(file *onnx.File, tensors []*onnx.Tensor) *source {
	own, err := file.Reopen()
	if err != nil {
		return nil
	}
	if !staysOpen {
		own.Close()
	}
	return &source{tensors, own}
}

func (s *source) use(read func(*onnx.File) error) error {
	if staysOpen {
		return read(s.file)
	}
	file, err := s.file.Reopen()
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}

func (s *source) close() {
	if s != nil && staysOpen {
		s.file.Close()
	}
}

// adopt takes over a source. The latest is the likeliest to stay unchanged.
func (b *Bundle) adopt(s *source) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s != nil && slices.ContainsFunc(b.weights, func(w *Weight) bool { return w != nil }) {
		b.source, s = s, b.source
	}
	s.close()
}
