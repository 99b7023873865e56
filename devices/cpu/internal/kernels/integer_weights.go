package kernels

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// byteWeights is the right side of an integer product. Packed, each group's columns
// are in panels, the last of which may be narrower. A panel has the sum of each
// column, and then the signed bytes as tiles read them.
type byteWeights struct {
	weights
	*simd.Integers
	// flip is the bit that makes the model's bytes signed.
	flip uint8
}

func (w *byteWeights) use(routines *simd.Integers, dtype abi.DType) {
	w.Integers, w.flip = routines, toSigned(dtype)
}

func toSigned(dtype abi.DType) uint8 { return 0x80 ^ uint8(signFlip(dtype)) }

// integersFor returns the fastest routines that are exact for the given weights.
func (b *builder) integersFor(operand abi.Operand) *simd.Integers {
	flip := toSigned(operand.DType)
	large := func(code byte) bool {
		weight := int8(code ^ flip)
		return weight < -simd.SmallWeight || weight > simd.SmallWeight
	}
	view, ok := b.constant(operand)
	small := func() bool { return !slices.ContainsFunc(view.Data, large) }
	if ok && b.tier.SmallIntegers.Group > b.tier.Integers.Group && b.lease.Fact(fmt.Sprint("small ", operand.DType), operand, small) {
		return &b.tier.SmallIntegers
	}
	return &b.tier.Integers
}

func (w *byteWeights) steps() int { return ceilDiv(w.depth(), w.Group) }

// staged is the depth with the padding that a staged row has.
func (w *byteWeights) staged() int { return roundUp(w.depth(), simd.StageWidth) }

// panelBytes is the size of some columns, packed.
func (w *byteWeights) panelBytes(cols int) int {
	return roundUp(cols, w.Lanes) * (4 + w.steps()*w.Group)
}

func (w *byteWeights) panelOffset(group, col int) int {
	return group*w.panelBytes(w.cols) + w.panelBytes(col)
}

// split points to the two parts of a panel.
func (w *byteWeights) split(panel []byte, cols int) (sums *int32, codes unsafe.Pointer) {
	return (*int32)(unsafe.Pointer(&panel[0])), unsafe.Pointer(&panel[4*roundUp(cols, w.Lanes)])
}

// packPanel stores the panel that starts at a column.
func (w *byteWeights) packPanel(into []byte, group, col int) {
	cols := min(w.Panel, w.cols-col)
	width, perStep, flip := roundUp(cols, w.Lanes), w.Group, w.flip
	clear(into[:w.panelBytes(cols)])
	sums, codes := abi.Elements[int32](into)[:cols], into[4*width:]
	for tap := range w.taps {
		from := w.tap(group, tap).From(0, col)
		for channel := range w.channels {
			k := tap*w.channels + channel
			row, source := codes[(k-k%perStep)*width+k%perStep:], from.From(channel, 0).Data
			for c := range sums {
				code := *(*uint8)(unsafe.Add(source, c*from.Col)) ^ flip
				row[c*perStep] = code
				sums[c] += int32(int8(code))
			}
		}
	}
}

// packBytes asks for w in panels.
func (b *builder) packBytes(operand abi.Operand, w *byteWeights) *packs.Pack {
	if w.staged() > integerBytes/simd.TileRows { // too deep for a tile, so the reference kernel runs
		b.keep(operand)
	}
	across, form := ceilDiv(w.cols, w.Panel), fmt.Sprint(operand.DType, " in groups and taps ", w.groups, w.taps, w.cols)
	return b.pack(form, operand, w.panelOffset(w.groups, 0)/simd.Float, w.groups*across, func(data []float32, task int, _ *scratch) {
		group, col := task/across, task%across*w.Panel
		w.packPanel(abi.Bytes(data)[w.panelOffset(group, col):], group, col)
	})
}
