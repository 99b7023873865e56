package weights

import (
	"context"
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

// Weight is a large constant in a segment of its own. It is read from the file when it is first
// wanted, and freed once a device has packed it. If it is wanted after that, it is read again.
type Weight struct {
	// ID names the segment, also while it is freed.
	ID abi.SegmentID

	bundle *Bundle
	index  int

	mu           sync.Mutex
	segment      *shm.Segment // nil while it is freed
	loans        int
	packed, kept bool
	// awaited says that the bytes stay until a device has packed them, as the file may be gone by then.
	awaited bool
	// sum is the checksum of the first reading, if there has been one.
	sum *uint64
}

// Size is the number of bytes.
func (w *Weight) Size() int { return w.bundle.sizes[w.index] }

// Borrow returns the bytes for a device to pack. The caller must call [Weight.Return].
func (w *Weight) Borrow(ctx context.Context) (*shm.Segment, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.segment == nil {
		if err := w.read(ctx); err != nil {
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
	if (w.packed || !w.awaited) && w.loans == 0 && !w.kept {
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

// Peek is a loan to the compiler. During a load the bytes go again, or choosing each weight's
// precision would leave them all in memory.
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

func (w *Weight) read(ctx context.Context) (err error) {
	budget := w.bundle.store.Budget
	if err := budget.Fix(ctx, w.Size()); err != nil {
		return fmt.Errorf("holding the weights %w", err)
	}
	w.segment, err = shm.NewSealed(w.ID, w.Size(), func(to io.WriterAt) error { return w.copy(ctx, io.NewOffsetWriter(to, 0)) })
	if err != nil {
		budget.Unfix(w.Size())
	}
	return err
}

// copy reads the weight from its file, which must still have what was read first.
func (w *Weight) copy(ctx context.Context, to io.Writer) error {
	b := w.bundle
	b.sourceMu.RLock()
	defer b.sourceMu.RUnlock()
	tensor := b.source.tensors[w.index]
	err := b.source.use(func(file *onnx.File) error {
		switch sum, err := copyPiece(ctx, to, extentPiece(file, tensor)); {
		case err != nil:
			return err
		case w.sum == nil:
			w.sum = &sum
		case *w.sum != sum:
			return errDiffers
		}
		return nil
	})
	if err != nil && w.sum != nil && ctx.Err() == nil {
		return fmt.Errorf("the weight %q is needed in a new form, but the model's file has changed (%w): load the model again", tensor.Name, err)
	}
	return err
}

func (w *Weight) checksum(ctx context.Context) (uint64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sum == nil {
		if err := w.copy(ctx, io.Discard); err != nil {
			return 0, err
		}
	}
	return *w.sum, nil
}

// BorrowAll is Borrow for several weights at once. Even if it fails, the caller must return
// those whose segments are not nil.
func BorrowAll(ctx context.Context, weights []*Weight) ([]*shm.Segment, error) {
	segments := make([]*shm.Segment, len(weights))
	return segments, eachPiece(ctx, len(weights), func(ctx context.Context, i int) (err error) {
		segments[i], err = weights[i].Borrow(ctx)
		return err
	})
}

// ReadRest reads the weights that no device has packed yet. A load calls it last, so that the
// model does not depend on its file.
func (b *Bundle) ReadRest(ctx context.Context) error {
	weights := slices.Collect(b.Weights)
	return eachPiece(ctx, len(weights), func(ctx context.Context, i int) error { return weights[i].ready(ctx) })
}

func (w *Weight) ready(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.awaited = true
	if w.packed || w.segment != nil {
		return nil
	}
	return w.read(ctx)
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
	b.sourceMu.Lock()
	defer b.sourceMu.Unlock()
	if s != nil && slices.ContainsFunc(b.weights, func(w *Weight) bool { return w != nil }) {
		b.source, s = s, b.source
	}
	s.close()
}
