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

// Load streams the tensors whose bytes are still in a model's files into a bundle,
// and returns a constant for each. They are valid while the bundle is held. It leaves
// out the tensors that are named as variables.
func (s *Store) Load(ctx context.Context, file *onnx.File, variables []string) (*Bundle, map[*onnx.Tensor]*ir.Constant, error) {
	var tensors []*onnx.Tensor
	var pieces []Piece
	for _, t := range file.Graph.Initializers {
		if t.Extent != nil && !slices.Contains(variables, t.Name) {
			tensors = append(tensors, t)
			pieces = append(pieces, Piece{int(t.Extent.Size), func() (io.Reader, error) { return file.Open(t.Extent) }})
		}
	}
	bundle, err := s.Intern(ctx, pieces)
	if err != nil {
		return nil, nil, err
	}
	constants := map[*onnx.Tensor]*ir.Constant{}
	for i, t := range tensors {
		start, end := bundle.Offsets[i], bundle.Offsets[i]+pieces[i].Size
		constants[t] = &ir.Constant{DType: t.DType, Dims: t.Dims, Data: bundle.Segment.Bytes()[start:end:end], Segment: bundle.Segment, Offset: start}
	}
	return bundle, constants, nil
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
		case c.Segment != nil:
			regions[i] = abi.Region{Segment: c.Segment.ID(), Offset: c.Offset, Size: len(c.Data)}
		case len(c.Data) <= smallConstant:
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
			pieces[k] = Piece{len(constants[i].Data), func() (io.Reader, error) { return bytes.NewReader(constants[i].Data), nil }}
		}
		bundle, err := s.Intern(ctx, pieces)
		if err != nil {
			return nil, bundles, err
		}
		bundles = append(bundles, bundle)
		for k, i := range group {
			regions[i] = abi.Region{Segment: bundle.Segment.ID(), Offset: bundle.Offsets[k], Size: pieces[k].Size}
		}
	}
	return regions, bundles, nil
}
