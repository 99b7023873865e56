package simd

import (
	"math"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
)

const (
	portableLanes   = 4
	portableVectors = 4
)

// portable is the tier in plain Go, which defines what the others compute.
func portable() *Tier {
	tier := &Tier{
		Name: "portable", Usable: true, Lanes: portableLanes, Panel: portableLanes * portableVectors,
		Unary: portableUnary(), Binary: portableBinary(),
		Fold: map[abi.Func]Fold{
			abi.Add: fold(add), abi.Max: fold(greater), abi.Min: fold(lesser),
		},
		SumSquares: fold(func(sum, x float32) float32 { return sum + x*x }),
		ExpSum:     expSum,
		Fetch:      func(Grid, int, int) {},
		Depthwise:  depthwise,
		WindowMax:  func(w *Window) { foldWindows(w, float32(math.Inf(-1)), 1, greater) },
		WindowSum:  func(w *Window) { foldWindows(w, 0, w.Scale, add) },
		Strips:     map[[2]int]func(*Strip, int){},
		Winograd:   newWinograd(),
		float16:    Halves{plain: fromFloat16},
		bfloat16:   Halves{plain: fromBFloat16},
		Spin:       spin,
		Pause:      func() {},
		transpose:  func(dst, x Grid, rows, cols int) { Move[uint32](dst.T(), x, rows, cols) },
	}
	usePortableQuantized(tier)
	for r := range tier.tiles {
		for range portableVectors {
			tier.tiles[r] = append(tier.tiles[r], func(t *Tile, count int) { multiply(t, count*(r+1)) })
		}
	}
	return tier
}

// Apply bounds x.
func (c Clamp) Apply(x float32) float32 { return min(max(x, c.Low), c.High) }

func multiply(t *Tile, rows int) {
	for r := range rows {
		for first := 0; first < t.Cols; first += portableLanes {
			sums := dotProducts(t, r, t.B.From(0, first))
			for i, y := range sums[:min(portableLanes, t.Cols-first)] {
				if t.Start.Data != nil {
					y += *At[float32](t.Start, r, first+i)
				}
				if t.Addend.Data != nil {
					y += *At[float32](t.Addend, r, first+i)
				}
				if t.Clamped {
					y = t.Clamp.Apply(y)
				}
				*At[float32](t.C, r, first+i) = y
			}
		}
	}
}

// dotProducts multiplies a row of a tile's left matrix by the first columns of b.
func dotProducts(t *Tile, row int, b Grid) [portableLanes]float32 {
	var s0, s1, s2, s3 float32
	offset := 0
	for tap := range t.Taps {
		for _, a := range unsafe.Slice(*At[*float32](t.A, tap, row), t.Depth) {
			v := (*[portableLanes]float32)(unsafe.Add(b.Data, offset))
			s0, s1, s2, s3 = s0+a*v[0], s1+a*v[1], s2+a*v[2], s3+a*v[3]
			offset += b.Row
		}
	}
	return [...]float32{s0, s1, s2, s3}
}

func depthwise(w *Window) {
	for p := range w.Pixels {
		out := unsafe.Slice((*float32)(unsafe.Add(w.Out, p*w.OutStep)), w.Channels)
		clear(out)
		if w.Bias != nil {
			copy(out, unsafe.Slice((*float32)(w.Bias), w.Channels))
		}
		for tap := range w.Height * w.Width {
			weights := unsafe.Slice(At[float32](w.Weights, tap/w.Width, tap%w.Width), w.Channels)
			for c, x := range w.tap(p, tap) {
				out[c] += x * weights[c]
			}
		}
		for c, y := range out {
			out[c] = w.Clamp.Apply(y)
		}
	}
}

func foldWindows(w *Window, identity, scale float32, f func(a, b float32) float32) {
	for p := range w.Pixels {
		out := unsafe.Slice((*float32)(unsafe.Add(w.Out, p*w.OutStep)), w.Channels)
		for c := range out {
			out[c] = identity
		}
		for tap := range w.Height * w.Width {
			for c, x := range w.tap(p, tap) {
				out[c] = f(out[c], x)
			}
		}
		for c := range out {
			out[c] *= scale
		}
	}
}

// tap returns the channels under one tap of a pixel's window.
func (w *Window) tap(pixel, tap int) []float32 {
	first := w.In.From(tap/w.Width, tap%w.Width).Data
	return unsafe.Slice((*float32)(unsafe.Add(first, pixel*w.InStep)), w.Channels)
}

// spun keeps the compiler from dropping spin's work.
var spun float32

func spin(rounds int) {
	var a, b, c, d, e, f, g, h float32
	x := spun
	for range rounds * SpinFlops * portableLanes / 16 {
		a, b, c, d, e, f, g, h = a*x+x, b*x+a, c*x+b, d*x+c, e*x+d, f*x+e, g*x+f, h*x+g
	}
	spun = h
}
