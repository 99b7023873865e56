package kernels

import (
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// Winograd's transforms mix all the pixels of a patch, and rely on those outside an output's
// window to cancel. NaN and infinity never do, and a huge value such as a no-data fill leaves a
// rounding error larger than the true result. So a patch with an outlier is convolved directly.
//
// Outliers are found by energy: the sum of squares of a pixel's channels, each scaled by its gain.

// maxEnergyRatio bounds the energy of a patch over that of its weakest window. It is about 4 in
// an even image, and the rounding error grows with its square root.
const maxEnergyRatio = 512

// packGains asks for the norm of each channel's weights, relative to the largest. Without gains, a
// channel of large numbers and small weights would hide an outlier in another.
func (b *builder) packGains(operand abi.Operand, w *weights) *packs.Pack {
	const leastGain = 0x1p-20 // keeps the squares from being subnormal, which is slow
	return b.pack("gains", operand, w.channels, 1, func(gains []float32, _ int, _ *scratch) {
		for col := range w.cols {
			b.tier.SumSquares(&gains[0], w.tap(0, 0).From(0, col), w.channels, w.taps)
		}
		largest := max(slices.Max(gains), math.SmallestNonzeroFloat32)
		for i, squares := range gains {
			gains[i] = max(float32(math.Sqrt(float64(squares/largest))), leastGain)
		}
	})
}

// findOutliers sets s.direct for each patch of a block.
func (w *winograd) findOutliers(s *scratch, b block) {
	for done := 0; done < b.rows; {
		image, top, left := w.corner(b.row + done)
		count := min(w.wide-left/simd.PatchOutputs, b.rows-done)
		energies := w.energies(s, image, top, left, count*simd.PatchOutputs+2)
		for i := range count {
			x := i * simd.PatchOutputs
			s.direct[done+i] = hasOutlier(energies.From(0, x), w.y.out-top, w.x.out-left-x)
		}
		done += count
	}
}

// energies returns those of the pixels under neighbouring patches. Padding has none.
func (w *winograd) energies(s *scratch, image, top, left, breadth int) simd.Grid {
	side, x := simd.PatchInputs, w.x.at(left, 0)
	result, scaled := s.pieces[1][:side*breadth], simd.Dense(s.pieces[0][:], w.channels)
	clear(result)
	for i := range side {
		y, end := w.y.at(top, i), min(x+breadth, w.x.in)
		for at := max(x, 0); at < end && w.y.inside(y); at += pieceSize / w.channels {
			count := min(pieceSize/w.channels, end-at)
			pixels := simd.Grid{Data: w.pixel(image, y, at), Row: scaled.Row, Col: simd.Float}
			w.multiply(scaled, pixels, simd.Dense(w.gains, 0), count, w.channels)
			w.tier.SumSquares(&result[i*breadth+at-x], scaled, count, w.channels)
		}
	}
	return simd.Dense(result, breadth)
}

// hasOutlier judges a patch by its pixels' energies. Windows past the given height and breadth
// lie outside the output.
func hasOutlier(energies simd.Grid, height, breadth int) bool {
	const size = simd.PatchOutputs
	var total float32
	var runs [simd.PatchInputs][size]float32 // the sums of three neighbours in a row
	for y := range size + 2 {
		row := energies.Floats(y, size+2)
		for x := range size {
			runs[y][x] = row[x] + row[x+1] + row[x+2]
		}
		total += runs[y][0] + runs[y][size-1]
	}
	for y := range min(size, height) {
		for x := range min(size, breadth) {
			if total > maxEnergyRatio*(runs[y][x]+runs[y+1][x]+runs[y+2][x]) {
				return true
			}
		}
	}
	return !(total <= math.MaxFloat32)
}

// convolveDirectly computes the patches of a block that have outliers.
func (w *winograd) convolveDirectly(s *scratch, b block) {
	if !slices.Contains(s.direct[:b.rows], true) {
		return
	}
	windows, size := windowRows{geometry: w.geometry, span: 1}, simd.PatchOutputs
	for col := b.col; col < b.col+b.cols; col += w.tier.Panel {
		cols := min(w.tier.Panel, b.col+b.cols-col)
		for tap := range taps {
			panel, last := simd.Dense(w.packed.rows(0, col, tap*w.channels, w.channels)), tap == taps-1
			for i, direct := range s.direct[:b.rows] {
				image, top, left := w.corner(b.row + i)
				for y := top; direct && y < min(top+size, w.y.out); y++ {
					line := block{(image*w.y.out+y)*w.x.out + left, col, min(size, w.x.out-left), cols}
					windows.point(s, 0, line.row, line.rows, slice{tap, 1, 0, w.channels})
					s.aim(1, w.channels, line.rows)
					s.tile.B = panel
					w.setOutput(&s.tile, w.out, line, tap == 0, last)
					w.tier.Multiply(&s.tile, line.rows, 0)
					if last {
						w.epilogue.finish(s, w.out, line)
					}
				}
			}
		}
	}
}
