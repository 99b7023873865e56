package weights

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

// A weight that is freed once packed takes a segment, and so a descriptor and two calls to the
// device. That pays from leastLarge bytes on, and for at most mostLarge weights of a model.
const leastLarge, mostLarge = 32 << 10, 1024

// shrinks is the most times smaller that a precision makes a weight.
var shrinks = map[ir.Precision]int{ir.BFloat16: 2, ir.Int8: 4, ir.Int4: 8}

// Load streams tensors whose bytes are still in a model's files into a bundle, and returns
// a constant for each. They are valid while the bundle is held. If the model's device keeps its
// packs in the host's memory, each large tensor becomes a [Weight], and the caller must end its
// load with [Bundle.ReadRest].
func (s *Store) Load(ctx context.Context, file *onnx.File, tensors []*onnx.Tensor, keepsPacks bool, precision ir.Precision) (*Bundle, map[*onnx.Tensor]*ir.Constant, error) {
	var pieces []Piece
	var sizes []int
	for _, t := range tensors {
		pieces, sizes = append(pieces, extentPiece(file, t)), append(sizes, int(t.Extent.Size))
	}
	slices.Sort(sizes)
	least := leastLarge
	if len(sizes) > mostLarge {
		least = max(least, sizes[len(sizes)-mostLarge-1]+1)
	}
	var from *source
	if keepsPacks && len(sizes) > 0 && sizes[len(sizes)-1] >= least {
		from = newSource(file, tensors)
	}
	bundle, err := s.intern(ctx, pieces, func(p Piece) bool { return from != nil && p.Size >= least }, from, max(shrinks[precision], 1))
	if err != nil {
		return nil, nil, err
	}
	// The largest is the first that a device will want, and is read while the device starts.
	if weights := slices.Collect(bundle.Weights); len(weights) > 0 {
		if err := slices.MaxFunc(weights, func(a, b *Weight) int { return a.Size() - b.Size() }).ready(ctx); err != nil {
			bundle.Release()
			return nil, nil, err
		}
	}
	constants := map[*onnx.Tensor]*ir.Constant{}
	for i, t := range tensors {
		place := bundle.place(i)
		if w := bundle.weights[i]; w != nil {
			constants[t] = ir.SharedConstant(t.DType, t.Dims, place, w)
		} else {
			place.Data = slices.Clip(bundle.Segment.Bytes()[place.Offset:][:place.Size])
			constants[t] = ir.SharedConstant(t.DType, t.Dims, place, nil)
		}
	}
	return bundle, constants, nil
}

func extentPiece(file *onnx.File, t *onnx.Tensor) Piece {
	return Piece{int(t.Extent.Size), func() (io.Reader, error) { return file.Open(t.Extent) }}
}

// smallConstant divides what a compilation makes into two bundles. The small ones
// often depend on what it assumed. The large ones seldom do, so variants share them.
const smallConstant = 4 << 10

// Share says where each constant lies in shared memory, and makes bundles for those
// that were only on the heap. The caller must release the bundles, even on failure.
func (s *Store) Share(ctx context.Context, constants []*ir.Constant) (regions []abi.Region, bundles []*Bundle, err error) {
	regions = make([]abi.Region, len(constants))
	var small, large []int
	for i, c := range constants {
		switch {
		case c.Place.Segment != 0:
			regions[i] = c.Place
		case c.Size() <= smallConstant:
			small = append(small, i)
		default:
			large = append(large, i)
		}
	}
	for _, group := range [][]int{small, large} {
		if len(group) == 0 {
			continue
		}
		pieces := make([]Piece, len(group))
		for k, i := range group {
			pieces[k] = Piece{constants[i].Size(), func() (io.Reader, error) { return bytes.NewReader(constants[i].Bytes()), nil }}
		}
		bundle, err := s.Intern(ctx, pieces)
		if err != nil {
			return nil, bundles, err
		}
		bundles = append(bundles, bundle)
		for k, i := range group {
			regions[i] = bundle.place(k)
		}
	}
	return regions, bundles, nil
}
