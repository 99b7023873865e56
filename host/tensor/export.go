package tensor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/handoff"
	"github.com/tenon-runtime/tenon/internal/shm"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Handle lets one process on this machine open an exported tensor, once. It is a line
// of text, to be sent by any means, and whoever has it can read the tensor.
//
// A handle is itself a hold on the bytes, which the exporting process keeps until the
// handle is opened or revoked. Once it is opened, the bytes live until their last
// holder, in any process, releases them or dies.
type Handle string

// ticket drops the end of the line, which a handle that was read from a pipe may have.
func (h Handle) ticket() string { return strings.TrimSpace(string(h)) }

// ErrStale is what [Open] gives for a handle that was opened or revoked, or whose
// exporter has exited.
var ErrStale = handoff.ErrStale

var errExportStrings = errors.New("a tensor of strings cannot be exported")

// header is what goes with the bytes.
type header struct {
	DType DType `json:"dtype"`
	Shape []int `json:"shape"`
}

// Export returns a handle to t's elements as they are now. t may be released at once.
//
// The first export copies the bytes to memory that no process can change, unless t
// came from [FillForExport] or [Open].
func (t *Tensor) Export() (Handle, error) {
	if t.DType() == String {
		return "", errExportStrings
	}
	note, _ := json.Marshal(header{t.DType(), t.Shape()}) // numbers always encode
	if len(note) > handoff.MaxNote {
		return "", fmt.Errorf("a tensor of rank %d has too many axes to export", len(t.Shape()))
	}
	pinned, err := t.handle().PinSealed()
	if err != nil {
		return "", err
	}
	ticket, err := handoff.Offer(pinned.Block, note)
	return Handle(ticket), err
}

// Revoke withdraws a handle that this process exported. It reports false if that was
// too late, since the handle had been opened or revoked.
func (h Handle) Revoke() bool { return handoff.Revoke(h.ticket()) }

// Wait returns once a handle that this process exported has been opened or revoked.
// A process that is about to exit waits first, since its unopened handles die with it.
func (h Handle) Wait(ctx context.Context) error { return handoff.Wait(ctx, h.ticket()) }

// Open returns an exported tensor, without a copy. The exporter must still be running.
// If ctx ends while Open waits for it, the handle may have been used up.
func Open(ctx context.Context, h Handle) (*Tensor, error) {
	if ctx.Err() != nil { // asking would use the handle up
		return nil, context.Cause(ctx)
	}
	segment, note, err := handoff.Take(ctx, h.ticket())
	if err != nil {
		return nil, err
	}
	var head header
	var size int
	if err = json.Unmarshal(note, &head); err == nil {
		size, err = value.SizeOf(head.DType, head.Shape)
	}
	if err != nil || size > len(segment.Bytes()) || head.DType == String {
		segment.Close()
		return nil, fmt.Errorf("the exporter described its tensor as %q, which is not what it sent", note)
	}
	return wrap(&value.Tensor{DType: head.DType, Dims: head.Shape, Block: storage.Own(segment, size)}), nil
}

// FillForExport is [Fill] for a tensor that [Tensor.Export] need not copy. It takes a
// descriptor and whole pages, so it is for large tensors. The slice is unmapped when
// fill returns.
func FillForExport(dtype DType, shape []int, fill func([]byte) error) (t *Tensor, err error) {
	if dtype == String {
		return nil, errExportStrings
	}
	size, err := value.SizeOf(dtype, shape)
	if err == nil {
		err = storage.CheckMachine(size)
	}
	if err != nil {
		return nil, err
	}
	segment, err := shm.New(size)
	if err != nil {
		return nil, err
	}
	defer func() {
		if t == nil {
			segment.Close()
		}
	}()
	if err := fill(segment.Bytes()[:size:size]); err != nil {
		return nil, err
	}
	if err := segment.Seal(); err != nil {
		return nil, err
	}
	return wrap(&value.Tensor{DType: dtype, Dims: slices.Clone(shape), Block: storage.Own(segment, size)}), nil
}
